//! The export of a module's CRDs, and what the derive expands to.

pub use crate::crd::definition::{Definition, merge_versions};
pub use serde;
pub use serde_json::Value;

/// Has the module carry the CRDs of these types, which derive
/// [`CustomResource`](macro@crate::crd::CustomResource). Call it once in a crate.
///
/// Types of one group and kind become the versions of one CRD. All but one of them need
/// `storage = false`.
#[macro_export]
macro_rules! crds {
    ($($kind:ty),+ $(,)?) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        #[allow(unsafe_code)]
        const _: () = {
            struct CrdsExport;

            fn on_crds() -> ::core::result::Result<String, String> {
                $crate::export::crds::crds(&[$(<$kind as $crate::crd::CustomResource>::crd),+])
            }

            #[cfg(target_arch = "wasm32")]
            impl $crate::export::bindings::Definitions for CrdsExport {
                fn crds() -> ::core::result::Result<String, String> {
                    on_crds()
                }
            }
            #[cfg(target_arch = "wasm32")]
            $crate::export::bindings::definitions::export_definitions!(
                CrdsExport with_types_in $crate::export::bindings::definitions
            );
        };
    };
}

pub fn crds(kinds: &[fn() -> crate::Result<Value>]) -> Result<String, String> {
    super::reply(|| {
        let crds: crate::Result<Vec<Value>> = kinds.iter().map(|crd| crd()).collect();
        merge_versions(crds?)
    })
}
