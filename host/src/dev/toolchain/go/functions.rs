//! The functions of a linked module, and the calls between them.

use anyhow::Result;
use std::collections::HashMap;
use wasmparser::{FunctionBody, KnownCustom, Name, Operator, Parser, Payload, TypeRef};

pub struct Function<'a> {
    pub index: u32,
    /// Go's linker has put `_` for each character but letters, digits and dots.
    pub name: &'a str,
    pub body: FunctionBody<'a>,
}

pub struct Functions<'a> {
    /// In the module's order, without the imported ones.
    pub defined: Vec<Function<'a>>,
}

impl<'a> Functions<'a> {
    pub fn of(module: &'a [u8]) -> Result<Self> {
        let mut imported = 0;
        let mut bodies = Vec::new();
        let mut names = HashMap::new();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                    }
                }
                Payload::CodeSectionEntry(body) => bodies.push(body),
                Payload::CustomSection(section) => read_names(section.as_known(), &mut names)?,
                _ => {}
            }
        }
        let named = |(index, body)| Function {
            index,
            name: names.get(&index).copied().unwrap_or_default(),
            body,
        };
        let defined = (imported..).zip(bodies).map(named).collect();
        Ok(Self { defined })
    }
}

impl Function<'_> {
    /// The indexes of those that it calls directly.
    pub fn callees(&self) -> Result<Vec<u32>> {
        let mut callees = Vec::new();
        for operator in self.body.get_operators_reader()? {
            if let Operator::Call { function_index } = operator? {
                callees.push(function_index);
            }
        }
        Ok(callees)
    }
}

fn read_names<'a>(section: KnownCustom<'a>, names: &mut HashMap<u32, &'a str>) -> Result<()> {
    let KnownCustom::Name(subsections) = section else {
        return Ok(());
    };
    for subsection in subsections {
        if let Name::Function(namings) = subsection? {
            for naming in namings {
                let naming = naming?;
                names.insert(naming.index, naming.name);
            }
        }
    }
    Ok(())
}
