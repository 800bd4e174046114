//! What a node needs in order to join a cluster, all checked before it does.

use secrecy::SecretString;
use wakeful_protocol::{Error, ErrorCode, Route};

use crate::{
    client::remote,
    environment,
    node::{Options, port::Port},
};

pub(in crate::node) struct Joining {
    pub(in crate::node) database: SecretString,
    /// Where the other nodes reach this one.
    pub(in crate::node) address: String,
}

impl Joining {
    /// `None` for a node on its own.
    pub(in crate::node) fn read(options: &Options, port: Option<&Port>) -> Result<Option<Self>, Error> {
        let Some(database) = environment::variable("WAKEFUL_DATABASE_URL") else {
            return match options.advertise {
                Some(_) => Err(Error::invalid("--advertise is for a cluster; set WAKEFUL_DATABASE_URL")),
                None => Ok(None),
            };
        };
        let port = port.ok_or_else(|| {
            Error::invalid(
                "WAKEFUL_DATABASE_URL is set, and a node of a cluster needs a port for the others; \
                 run `wakeful serve --listen HOST:PORT`, or set WAKEFUL_ADDR to use a node that is running",
            )
        })?;
        let address = match &options.advertise {
            Some(given) => given.clone(),
            None if port.is_on_every_address() => {
                return Err(Error::invalid(
                    "the other nodes cannot tell this one's address from --listen; add --advertise https://HOST:PORT",
                ));
            }
            None => port.url(),
        };
        let url = remote::checked_url(&address, options.allow_plaintext).map_err(|_| {
            Error::invalid(
                "--advertise takes a URL like https://node1.example:7420; off loopback, http needs --allow-plaintext",
            )
        })?;
        Ok(Some(Self {
            database: database.into(),
            address: url.origin().ascii_serialization(),
        }))
    }

    /// Refuses a route to any host, since each of those is on one machine.
    pub(in crate::node) fn check_route(route: &Route) -> Result<(), Error> {
        if !route.leads_to_host() {
            return Ok(());
        }
        let message = "a cluster takes no route, since a host belongs to one machine and threads move between nodes; \
            collect the thread's wakes with `wakeful wait` or a subscription";
        Err(Error::new(ErrorCode::NotPermitted, message))
    }
}
