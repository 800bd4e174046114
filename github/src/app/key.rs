//! Reads an App's private key from PEM.

use ring::signature::RsaKeyPair;
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use wakeful_protocol::Error;

/// Takes PKCS#1, which GitHub hands out, and PKCS#8, which tools convert it to.
pub(super) fn parse(pem: &[u8]) -> Result<RsaKeyPair, Error> {
    let refuse = |why: &str| Error::invalid(format!("the App's key {why}; use the .pem file that GitHub generated"));
    let pem = String::from_utf8_lossy(pem);
    if pem.contains("ENCRYPTED") {
        return Err(refuse("is encrypted with a passphrase"));
    }
    let lines = Vec::from_iter(pem.trim_start_matches('\u{feff}').lines().map(str::trim));
    // The parser's error may quote a line of the key, so it is dropped.
    let parsed = match PrivateKeyDer::from_pem_slice(lines.join("\n").as_bytes()) {
        Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der()),
        Ok(PrivateKeyDer::Pkcs8(der)) => RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()),
        Ok(_) => return Err(refuse("is not an RSA key")),
        Err(_) => return Err(refuse("is not a whole private key in PEM")),
    };
    parsed.map_err(|cause| refuse(&format!("is not an RSA key of 2048 to 4096 bits ({cause})")))
}
