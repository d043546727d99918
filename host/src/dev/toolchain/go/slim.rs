//! Takes out of a module what would only make it slow to compile and to start.

use super::functions::Functions;
use anyhow::{Result, bail};
use std::collections::HashMap;
use wasm_encoder::{CodeSection, ConstExpr, DataSection, Function, Module, RawSection};
use wasmparser::{DataKind, DataSectionReader, Operator, Parser, Payload};

/// Kubernetes' types have these for protobuf, and they are a third of a module.
const PROTOBUF_METHODS: [&str; 5] = [
    ".Marshal",
    ".MarshalTo",
    ".MarshalToSizedBuffer",
    ".Size",
    ".Unmarshal",
];
const API_PACKAGES: &str = "k8s.io_api_";
/// The SDK's function that panics with the cause.
const REFUSAL: &str = "oarlock.dev_sdk_internal_apiserver.refuseProtobuf";
/// wasmtime maps a memory's image only if most of it is in segments, and else copies it for each
/// instance. So shorter runs of zeros stay.
const SHORTEST_GAP: usize = 1 << 10;

/// Empties the protobuf methods that no other code calls. Only a client that speaks protobuf would
/// reach them, through an interface, and the SDK refuses that in any case.
pub fn without_protobuf(module: &[u8], functions: &Functions) -> Result<Vec<u8>> {
    let mut defined = functions.defined.iter();
    let Some(refusal) = defined.find(|function| function.name == REFUSAL) else {
        return Ok(module.to_vec());
    };
    // Every function of Go takes where to resume, and has its arguments on a stack of its own.
    let mut emptied = Function::new([]);
    emptied
        .instructions()
        .local_get(0)
        .call(refusal.index)
        .end();

    let is_protobuf = |name: &str| {
        name.starts_with(API_PACKAGES) && PROTOBUF_METHODS.iter().any(|end| name.ends_with(end))
    };
    let mut unused = HashMap::new();
    let mut pending = Vec::new();
    for function in &functions.defined {
        if is_protobuf(function.name) {
            unused.insert(function.index, function);
        } else {
            pending.push(function);
        }
    }
    while let Some(function) = pending.pop() {
        let callees = function.callees()?;
        pending.extend(callees.iter().filter_map(|callee| unused.remove(callee)));
    }

    let mut code = CodeSection::new();
    for function in &functions.defined {
        match unused.contains_key(&function.index) {
            true => code.function(&emptied),
            false => code.raw(function.body.as_bytes()),
        };
    }
    rewrite(module, |payload, rewritten| {
        let is_code = matches!(payload, Payload::CodeSectionStart { .. });
        if is_code {
            rewritten.section(&code);
        }
        Ok(is_code)
    })
}

/// Go's linker makes as many data segments as a module may have, and a snapshot keeps them, empty,
/// beside its own. Go never refers to one by its index.
pub fn with_few_segments(module: &[u8]) -> Result<Vec<u8>> {
    rewrite(module, |payload, rewritten| match payload {
        Payload::DataCountSection { .. } => Ok(true),
        Payload::DataSection(segments) => {
            rewritten.section(&join(segments.clone())?);
            Ok(true)
        }
        _ => Ok(false),
    })
}

/// A snapshot's segments are in the order of their addresses.
fn join(segments: DataSectionReader) -> Result<DataSection> {
    let mut joined: Vec<(usize, Vec<u8>)> = Vec::new();
    for segment in segments {
        let segment = segment?;
        let DataKind::Active { offset_expr, .. } = &segment.kind else {
            continue;
        };
        let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
            bail!("a data segment has no fixed address");
        };
        let address = value.cast_unsigned() as usize;
        match joined.last_mut() {
            Some((start, bytes)) if address < *start + bytes.len() + SHORTEST_GAP => {
                bytes.resize(address - *start, 0);
                bytes.extend_from_slice(segment.data);
            }
            _ => joined.push((address, segment.data.to_vec())),
        }
    }
    let mut section = DataSection::new();
    for (address, bytes) in joined {
        section.active(0, &ConstExpr::i32_const(address as i32), bytes);
    }
    Ok(section)
}

/// Copies each section, unless `replace` says that it has dealt with it.
fn rewrite(
    module: &[u8],
    replace: impl Fn(&Payload, &mut Module) -> Result<bool>,
) -> Result<Vec<u8>> {
    let mut rewritten = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if !replace(&payload, &mut rewritten)?
            && let Some((id, range)) = payload.as_section()
        {
            let data = &module[range.start as usize..range.end as usize];
            rewritten.section(&RawSection { id, data });
        }
    }
    Ok(rewritten.finish())
}
