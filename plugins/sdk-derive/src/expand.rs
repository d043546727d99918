//! Writes the type of a kind's objects, and its trait implementations.

use crate::options::Options;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub fn custom_resource(spec: &DeriveInput) -> Result<TokenStream> {
    let DeriveInput { vis, ident, .. } = spec;
    let refuse = |message: &str| Error::new(ident.span(), message);
    let missing = |option: &str| refuse(&format!("add `#[crd({option} = \"...\")]`"));
    if matches!(spec.data, Data::Union(_)) || !spec.generics.params.is_empty() {
        return Err(refuse("a spec is a struct or an enum with no generics"));
    }

    let options = Options::of(spec)?;
    let group = options.group.ok_or_else(|| missing("group"))?;
    let version = options.version.ok_or_else(|| missing("version"))?;
    let kind = options.kind.ok_or_else(|| missing("kind"))?;
    let kind_name = kind.to_string();
    if kind == *ident {
        return Err(refuse(&format!(
            "the derive makes a struct {kind_name}: name this one {kind_name}Spec"
        )));
    }
    let api_version = format!("{}/{}", group.value(), version.value());
    let plural = match options.plural {
        Some(plural) => plural.value(),
        None => pluralize(&kind_name.to_lowercase()),
    };

    let doc = format!("An object of the kind `{kind_name}` in `{api_version}`.");
    let derives = &options.derives;
    let calls = &options.calls;
    let status = options.status.as_slice();
    Ok(quote! {
        #[doc = #doc]
        #[derive(Clone, Debug, #(#derives),*)]
        #[derive(::oarlock_sdk::export::crds::serde::Serialize)]
        #[derive(::oarlock_sdk::export::crds::serde::Deserialize)]
        #[serde(crate = "::oarlock_sdk::export::crds::serde")]
        #vis struct #kind {
            /// Its metadata.
            pub metadata: ::oarlock_sdk::ObjectMeta,
            /// What is asked for.
            pub spec: #ident,
            #(
                /// What was last reported.
                #[serde(default, skip_serializing_if = "::core::option::Option::is_none")]
                pub status: ::core::option::Option<#status>,
            )*
        }

        ::oarlock_sdk::resource!(#kind, #api_version, #kind_name, #plural);

        impl ::oarlock_sdk::crd::CustomResource for #kind {
            fn crd() -> ::oarlock_sdk::Result<::oarlock_sdk::export::crds::Value> {
                ::oarlock_sdk::export::crds::Definition::new::<Self, #ident>()
                    #(.status::<#status>())*
                    #(.#calls)*
                    .build()
            }
        }
    })
}

/// By the regular rules of English.
fn pluralize(singular: &str) -> String {
    let hisses = ["s", "x", "z", "ch", "sh"];
    if hisses.iter().any(|end| singular.ends_with(end)) {
        return format!("{singular}es");
    }
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ => format!("{singular}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plurals_follow_english() {
        let singulars = ["boat", "class", "box", "patch", "policy", "gateway"];
        let plurals = [
            "boats", "classes", "boxes", "patches", "policies", "gateways",
        ];
        assert_eq!(singulars.map(pluralize), plurals);
    }

    #[test]
    fn a_mistake_is_named_with_its_fix() {
        let source = r#"
            #[crd(group = "a.test", version = "v1", kind = "Boat", namespaced)]
            #[crd(printcolumn(name = "Oars", type = "integer", json_path = ".spec.oars"))]
            struct BoatSpec {}
        "#;
        let expand = |source: &str| custom_resource(&syn::parse_str(source).unwrap());
        assert!(expand(source).is_ok());
        for (right, wrong, said) in [
            (r#"group = "a.test","#, "", "add `#[crd(group"),
            ("a.test", "test", "a domain name"),
            ("v1", "V1", "lower-case"),
            (r#""Boat""#, r#""boat""#, "starts with a capital"),
            ("namespaced", "namespace", "the options are"),
            (
                "namespaced",
                r#"version = "v2""#,
                "`version` is given twice",
            ),
            ("integer", "int", "one of string, integer"),
            (".spec.oars", "spec.oars", "starts with a dot"),
            (r#"name = "Oars","#, "", "add `name ="),
            ("BoatSpec", "Boat", "name this one BoatSpec"),
            ("BoatSpec", "BoatSpec<T>", "no generics"),
        ] {
            let error = expand(&source.replace(right, wrong)).unwrap_err();
            assert!(error.to_string().contains(said), "{wrong}: {error}");
        }
    }
}
