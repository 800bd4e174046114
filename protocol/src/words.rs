//! Enums that are spelled as one word, the same way in JSON, in flags and in the store.

/// Declares such an enum. Parsing ignores letter case, and takes `-` for `_`.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(given: &str) -> Result<Self, Self::Err> {
                let word = given.trim().to_ascii_lowercase().replace('-', "_");
                Self::ALL.iter().copied().find(|value| value.as_str() == word).ok_or_else(|| {
                    let (given, known) = (crate::text::excerpt(given), [$($word),+].join(", "));
                    crate::Error::invalid(format!("{given} is not {}; use one of: {known}", $what))
                })
            }
        }
    };
}
