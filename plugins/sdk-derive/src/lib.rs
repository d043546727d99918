//! The derive macro of `oarlock-sdk`. Use it through that crate's module `crd`.

mod expand;
mod options;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Makes a kind of the struct that is its `spec`. The module `oarlock_sdk::crd` lists the options.
#[proc_macro_derive(CustomResource, attributes(crd))]
pub fn derive_custom_resource(input: TokenStream) -> TokenStream {
    let spec = parse_macro_input!(input as DeriveInput);
    let expansion = expand::custom_resource(&spec);
    let tokens = expansion.unwrap_or_else(syn::Error::into_compile_error);
    tokens.into()
}
