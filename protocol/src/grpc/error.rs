//! An [`Error`] as a gRPC status, with its own code in a trailer.

use tonic::{Code, Status, metadata::MetadataValue};

use crate::{Error, ErrorCode};

/// The trailer that holds a failed call's [`ErrorCode`].
pub const CODE_TRAILER: &str = "wakeful-code";

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error.code {
            ErrorCode::Invalid => Code::InvalidArgument,
            ErrorCode::NotFound => Code::NotFound,
            ErrorCode::AlreadyEnded | ErrorCode::ThreadInactive => Code::FailedPrecondition,
            ErrorCode::Stopped | ErrorCode::Replaced => Code::Aborted,
            ErrorCode::NotPermitted => Code::PermissionDenied,
            ErrorCode::Limit => Code::ResourceExhausted,
            ErrorCode::Unauthenticated => Code::Unauthenticated,
            ErrorCode::Unavailable => Code::Unavailable,
        };
        let mut status = Self::new(code, error.message);
        status
            .metadata_mut()
            .insert(CODE_TRAILER, MetadataValue::from_static(error.code.as_str()));
        status
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let message = status.message();
        let trailer = status.metadata().get(CODE_TRAILER);
        if let Some(code) = trailer.and_then(|code| code.to_str().ok()?.parse().ok()) {
            return Self::new(code, message);
        }
        // The transport, a proxy or a later release made this status.
        let code = match status.code() {
            Code::InvalidArgument | Code::OutOfRange | Code::FailedPrecondition => ErrorCode::Invalid,
            Code::NotFound => ErrorCode::NotFound,
            Code::PermissionDenied => ErrorCode::NotPermitted,
            Code::ResourceExhausted => ErrorCode::Limit,
            Code::Unauthenticated => ErrorCode::Unauthenticated,
            Code::Unimplemented => return Self::invalid("the server does not know this call; upgrade the node"),
            _ => ErrorCode::Unavailable,
        };
        match trailer {
            Some(_) => Self::new(code, message),
            None => Self::new(code, format!("the call to the node failed: {message}")),
        }
    }
}
