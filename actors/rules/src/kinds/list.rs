//! Turns the list of kinds into one type, whose every method goes to the kind's own.

macro_rules! watch_kinds {
    ($($stored:literal => $variant:ident($kind:ty),)+) => {
        use $crate::{kind::WatchKind as _, source::Source as _};

        /// A watch of any kind: its options and its watermark.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum Watch {
            $(#[serde(rename = $stored)] $variant(Box<$kind>),)+
        }

        impl Watch {
            /// Any other name in the store is a later release's.
            pub const STORED_NAMES: &[&str] = &[$($stored),+];

            /// Each kind's tools, and whether its watches need full access.
            pub const TOOLS: &[(&[$crate::tool::ToolEntry], bool)] =
                &[$((<$kind>::TOOLS, <$kind as $crate::kind::WatchKind>::Source::NEEDS_FULL_ACCESS)),+];

            pub fn new(
                spec: &wakeful_protocol::Spec,
                timing: &$crate::settings::Timing,
                now: jiff::Timestamp,
            ) -> Result<Self, wakeful_protocol::Error> {
                $(if let Some(watch) = <$kind>::from_spec(spec, timing, now) {
                    return Ok(Self::$variant(Box::new(watch?)));
                })+
                Err(wakeful_protocol::Error::invalid("this release does not know that kind of watch; upgrade wakeful"))
            }

            pub(crate) fn needs_full_access(&self) -> bool {
                match self {
                    $(Self::$variant(_) => <$kind as $crate::kind::WatchKind>::Source::NEEDS_FULL_ACCESS,)+
                }
            }

            pub fn policy(&self) -> $crate::kind::Policy {
                match self {
                    $(Self::$variant(watch) => watch.policy(),)+
                }
            }

            pub fn request(&self) -> $crate::source::Request {
                match self {
                    $(Self::$variant(watch) => <$kind as $crate::kind::WatchKind>::Source::wrap(watch.request()),)+
                }
            }

            pub fn fold(
                &mut self,
                observation: $crate::source::Observation<'_>,
                step: $crate::source::StepContext<'_>,
            ) -> Result<$crate::kind::Findings, wakeful_protocol::Error> {
                match self {
                    $(Self::$variant(watch) => {
                        let seen = <$kind as $crate::kind::WatchKind>::Source::unwrap(observation);
                        watch.fold(seen.expect("a watch is answered only by its own source"), step)
                    })+
                }
            }

            pub(crate) fn explain(&mut self, explanation: &$crate::source::Explanation) {
                match self {
                    $(Self::$variant(watch) => watch.explain(explanation),)+
                }
            }

            pub(crate) fn edit(
                &mut self,
                options: &wakeful_protocol::WatchOptions,
            ) -> Result<(), wakeful_protocol::Error> {
                match self {
                    $(Self::$variant(watch) => watch.edit(options),)+
                }
            }

            pub fn describe(&self) -> $crate::kind::Description {
                match self {
                    $(Self::$variant(watch) => watch.describe(),)+
                }
            }

            pub(crate) fn ignores(&self) -> Vec<String> {
                match self {
                    $(Self::$variant(watch) => watch.ignores(),)+
                }
            }

            pub fn duplicate_of(
                &self,
                other: &Self,
                asked: &wakeful_protocol::Spec,
            ) -> Option<$crate::kind::IgnoredOptions> {
                match self {
                    $(Self::$variant(watch) => {
                        let Self::$variant(other) = other else { return None };
                        watch.duplicate_of(other, asked)
                    })+
                }
            }

            pub(crate) fn event_rule(&self, event: &wakeful_protocol::EventKind) -> $crate::kind::EventRule {
                match self {
                    $(Self::$variant(watch) => watch.event_rule(event),)+
                }
            }

            pub(crate) fn revise(&mut self, event: wakeful_protocol::EventKind) -> Option<wakeful_protocol::EventKind> {
                match self {
                    $(Self::$variant(watch) => watch.revise(event),)+
                }
            }

            pub(crate) fn source_state(&mut self) -> $crate::source::SourceState<'_> {
                match self {
                    $(Self::$variant(watch) => watch.source_state(),)+
                }
            }
        }
    };
}
