//! The JSON that crosses between the Oarlock host and its plugins. The WIT package is in
//! `package/`.
//!
//! WIT types cannot gain members, so all that may grow is JSON. Types that a plugin sends reject
//! unknown fields; types that the host sends ignore them.
//!
//! The WIT and the JSON are stable. The Rust items are stable only where `oarlock-sdk` exports
//! them.
#![warn(missing_docs)]

/// Declares types that a plugin sends. Unset fields stay out of the JSON, so that older hosts
/// accept it.
macro_rules! sent_by_plugin {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $item
    )*};
}

/// Declares types that the host sends. A field that is added needs `serde(default)`, since older
/// hosts leave it out.
macro_rules! sent_by_host {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// Declares an enum whose variants are fixed strings in JSON.
macro_rules! string_enum {
    (
        $(#[$doc:meta])*
        pub enum $name:ident {
            $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
        pub enum $name {
            $(
                $(#[$variant_doc])*
                #[serde(rename = $word)]
                $variant,
            )*
        }

        impl $name {
            /// The word as JSON spells it.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

pub mod describe;
pub mod discovery;
pub mod errors;
pub mod etcd;
pub mod failure;
pub mod grants;
pub mod http;
mod implied;
pub mod kube;
pub mod merge;
pub mod names;
pub mod pki;
pub mod reconcile;
pub mod remote;
pub mod render;
#[cfg(all(test, feature = "schema"))]
mod schemas;
pub mod secrets;
pub mod selector;
pub mod webhook;

pub use failure::{Failure, reason};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
