//! What ends the wait for a command, a deployment, a release or a signal, on the wire.

use super::{scalar::Numbered, v1};
use crate::{Deployment, Error, Finished, OutputPart, Release, SignalReceipt, Signalled};

/// For a message that has the same fields as its struct.
macro_rules! alike {
    ($name:ident { $($field:ident),+ }) => {
        impl From<$name> for v1::$name {
            fn from(value: $name) -> Self {
                Self { $($field: value.$field),+ }
            }
        }

        impl From<v1::$name> for $name {
            fn from(message: v1::$name) -> Self {
                Self { $($field: message.$field),+ }
            }
        }
    };
}

alike!(Finished {
    code,
    signal,
    seconds,
    text,
    log
});
alike!(OutputPart {
    text,
    skipped,
    next_offset,
    is_last
});
alike!(Release { tag, url, prerelease });

impl From<Deployment> for v1::Deployment {
    fn from(deployment: Deployment) -> Self {
        Self {
            head: deployment.head,
            environment: deployment.environment,
            state: deployment.state.number(),
            url: deployment.url,
            description: deployment.description,
        }
    }
}

/// A state of a later release is an error, and so never taken for a success.
impl From<v1::Deployment> for Deployment {
    fn from(deployment: v1::Deployment) -> Self {
        Self {
            head: deployment.head,
            environment: deployment.environment,
            state: Numbered::known(deployment.state).unwrap_or_default(),
            url: deployment.url,
            description: deployment.description,
        }
    }
}

impl From<Signalled> for v1::Signalled {
    fn from(signal: Signalled) -> Self {
        Self {
            name: signal.name,
            text: signal.text,
            from: signal.from,
            sender: signal.sender.number(),
        }
    }
}

impl From<v1::Signalled> for Signalled {
    fn from(signal: v1::Signalled) -> Self {
        Self {
            name: signal.name,
            text: signal.text,
            from: signal.from,
            sender: Numbered::known(signal.sender).unwrap_or_default(),
        }
    }
}

impl From<SignalReceipt> for v1::SendSignalResponse {
    fn from(receipt: SignalReceipt) -> Self {
        Self {
            watch: receipt.watch.map(|watch| watch.to_string()),
        }
    }
}

impl TryFrom<v1::SendSignalResponse> for SignalReceipt {
    type Error = Error;

    fn try_from(response: v1::SendSignalResponse) -> Result<Self, Error> {
        Ok(Self {
            watch: response.watch.map(TryInto::try_into).transpose()?,
        })
    }
}
