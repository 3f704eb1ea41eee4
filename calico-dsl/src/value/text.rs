//! What all values share: `FromStr`, `Display` and serde on top of one parser.

/// Implements serde's traits through `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ident) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// For a `struct $type(Cow<'static, str>)` that is shown as it is kept: [`parsed_text`], and access to the text.
macro_rules! text_value {
    ($type:ident, $parse:path) => {
        $crate::value::text::parsed_text!($type, $parse);

        impl $type {
            /// The value as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

/// Makes a `struct $type(Cow<'static, str>)` from a literal, a `str` or serde. `$parse` is a `const fn` that returns
/// the part to keep.
macro_rules! parsed_text {
    ($type:ident, $parse:path) => {
        impl $type {
            #[doc(hidden)]
            pub const fn __parse(text: &str) -> Result<&str, $crate::value::ParseError> {
                $parse(text)
            }

            #[doc(hidden)]
            pub const fn __parsed(text: &'static str) -> Self {
                Self(std::borrow::Cow::Borrowed(text))
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::value::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $parse(text).map(|kept| Self(kept.to_owned().into()))
            }
        }

        $crate::value::text::serde_as_text!($type);
    };
}

pub(crate) use {parsed_text, serde_as_text, text_value};
