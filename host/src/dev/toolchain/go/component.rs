//! Makes a component of a snapshot.
//!
//! The stock adapter from WASI preview 1 allocates its state through the module, on first use. That
//! would be from within Go's scheduler, so Go has an adapter with no state.

use crate::dev::project::Kind;
use anyhow::Result;
use oarlock_sandbox::snapshot::{PREVIEW1, errno_of_missing};
use std::collections::BTreeSet;
use std::path::Path;
use wasmparser::{Parser, Payload, TypeRef};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::{PackageId, Resolve};

const ADAPTER: &str = include_str!("adapter.wat");
/// With no `definitions`, its CRDs can be read without compiling it.
const OPERATOR_WIT: &str = "package oarlock:operator;
    world operator {
        include oarlock:plugin/filtering-controller@0.1.1;
        export oarlock:plugin/admission@0.1.1;
        export oarlock:plugin/converter@0.1.1;
    }";
const ADAPTER_WIT: &str = include_str!("adapter.wit");

pub fn encode(mut module: Vec<u8>, wit: &Path, kind: Kind) -> Result<Vec<u8>> {
    let mut adapter = wat::parse_str(format!("(module {ADAPTER} {})", stubs(&module)?))?;
    let mut of_adapter = Resolve::default();
    let package = of_adapter.push_str("adapter.wit", ADAPTER_WIT)?;
    declare_world(&mut adapter, &of_adapter, package, "adapter")?;

    let mut of_plugin = Resolve::default();
    let (contract, _) = of_plugin.push_dir(wit)?;
    let (package, world) = match kind {
        Kind::Controller => (
            of_plugin.push_str("operator.wit", OPERATOR_WIT)?,
            "operator",
        ),
        Kind::Renderer => (contract, "renderer"),
    };
    declare_world(&mut module, &of_plugin, package, world)?;

    // Whoever loads it validates it.
    ComponentEncoder::default()
        .validate(false)
        .module(&module)?
        .adapter(PREVIEW1, &adapter)?
        .encode()
}

fn declare_world(
    module: &mut Vec<u8>,
    wit: &Resolve,
    package: PackageId,
    name: &str,
) -> Result<()> {
    let world = wit.select_world(&[package], Some(name))?;
    embed_component_metadata(module, wit, world, StringEncoding::UTF8)
}

/// A function that fails, for each of preview 1 that the module imports and the adapter lacks.
fn stubs(module: &[u8]) -> Result<String> {
    let mut signatures = Vec::new();
    // Go imports some functions twice.
    let mut stubs = BTreeSet::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::TypeSection(types) => {
                signatures = types
                    .into_iter_err_on_gc_types()
                    .collect::<Result<_, _>>()?;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    let export = format!("(export {:?})", import.name);
                    if import.module == PREVIEW1
                        && !ADAPTER.contains(&export)
                        && let TypeRef::Func(index) = import.ty
                        && let Some(signature) = signatures.get(index as usize)
                    {
                        let types = signature.params().iter();
                        let parameters = String::from_iter(types.map(|it| format!("(param {it})")));
                        let errno = errno_of_missing(import.name);
                        stubs.insert(format!(
                            "(func {export} {parameters} (result i32) (i32.const {errno}))"
                        ));
                    }
                }
                break;
            }
            _ => {}
        }
    }
    Ok(String::from_iter(stubs))
}
