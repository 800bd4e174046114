//! Checks, remarks and the other plain records on the wire.

use super::{
    scalar::{Numbered, number},
    v1,
};
use crate::{Change, Check, CheckCounts, IgnoredRemarks, Reaction, Remark, Verdict};

/// Converts both ways between a record and its message. Each field is named, so a new one cannot be forgotten.
macro_rules! same_fields {
    ($($name:ident { $($field:ident),+ })+) => {$(
        impl From<$name> for v1::$name {
            fn from($name { $($field),+ }: $name) -> Self {
                Self { $($field),+ }
            }
        }

        impl From<v1::$name> for $name {
            fn from(v1::$name { $($field),+ }: v1::$name) -> Self {
                Self { $($field),+ }
            }
        }
    )+};
}

same_fields! {
    Change { actor, url, title, reason, snippet, commit }
    Check { name, url, conclusion, workflow, required, attempt, failures, fails_on_base, step, log }
    CheckCounts { passed, skipped, failed, pending }
    IgnoredRemarks { own, authors, event_off }
    Reaction { author, content, url, head }
}

impl From<Remark> for v1::Remark {
    fn from(remark: Remark) -> Self {
        Self {
            author: remark.author,
            url: remark.url,
            edited: remark.edited,
            snippet: remark.snippet,
            path: remark.path,
            review: number(remark.review),
            bot: remark.bot,
            body: remark.body,
            added: remark.added,
            line: remark.line,
            resolved: remark.resolved,
            reply_to: remark.reply_to,
        }
    }
}

impl From<v1::Remark> for Remark {
    fn from(remark: v1::Remark) -> Self {
        Self {
            author: remark.author,
            url: remark.url,
            edited: remark.edited,
            snippet: remark.snippet,
            path: remark.path,
            review: Verdict::known(remark.review),
            bot: remark.bot,
            body: remark.body,
            added: remark.added,
            line: remark.line,
            resolved: remark.resolved,
            reply_to: remark.reply_to,
        }
    }
}
