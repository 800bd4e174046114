//! The flags of `wakeful serve`.

use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Also serve gRPC and /metrics on this port, to callers who hold WAKEFUL_TOKEN, and /webhook and /signal
    #[arg(long, value_name = "HOST:PORT")]
    pub(super) listen: Option<String>,
    /// How others reach the port, for signals' URLs [default: the address that it listens on]
    #[arg(long, value_name = "URL", requires = "listen")]
    pub(super) public_url: Option<url::Url>,
    /// How the other nodes of a cluster reach the port [default: the address that it listens on]
    #[arg(long, value_name = "URL", requires = "listen")]
    pub(super) advertise: Option<String>,
    /// The port's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["listen", "tls_key"])]
    pub(super) tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(super) tls_key: Option<PathBuf>,
    /// Listen off loopback without TLS, where the network can read the token
    #[arg(long, requires = "listen", conflicts_with = "tls_cert")]
    pub(super) allow_plaintext: bool,
    /// Let callers on the port start command watches, and so run anything as this user
    #[arg(long)]
    pub(super) allow_commands: bool,
    /// Leave the terminal's session and log to the home. A command passes this when it starts the node
    #[arg(long, hide = true)]
    pub(super) autostarted: bool,
    /// Log to the home, and succeed at once if another `serve` is running. The login service passes this
    #[arg(long, hide = true)]
    pub(super) service: bool,
}
