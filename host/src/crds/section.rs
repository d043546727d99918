//! The custom section that holds the CRDs from a project's files, as a list in JSON.

use super::{Crd, Error, LARGEST_LIST, by_name};
use wasm_encoder::{ComponentSection, ComponentSectionId, CustomSection};
use wasmparser::BinaryReader;

const NAME: &str = "oarlock:crds";
/// How the name of the export begins, in any version.
const EXPORT: &[u8] = b"oarlock:plugin/definitions@";
const HEADER_SIZE: usize = 8;
const CUSTOM: u8 = ComponentSectionId::CoreCustom as u8;
const EXPORTS: u8 = ComponentSectionId::Export as u8;

/// What a component's own sections tell. Those of the modules inside it do not count.
#[derive(Default)]
pub(super) struct Contents<'a> {
    pub list: Option<&'a [u8]>,
    /// Only compiling it tells for sure.
    pub may_have_export: bool,
}

pub(super) fn scan(component: &[u8]) -> Result<Contents<'_>, Error> {
    let mut contents = Contents::default();
    let mut sections = BinaryReader::new(component, 0);
    sections.read_bytes(HEADER_SIZE)?;
    while !sections.eof() {
        let id = sections.read_u8()?;
        let mut section = sections.read_reader()?;
        let is_list = id == CUSTOM && section.read_unlimited_string()? == NAME;
        let payload = section.read_bytes(section.bytes_remaining())?;
        if is_list && contents.list.replace(payload).is_some() {
            return Err(Error::SecondSection);
        }
        if id == EXPORTS {
            contents.may_have_export |= payload.windows(EXPORT.len()).any(|text| text == EXPORT);
        }
    }
    Ok(contents)
}

/// Adds the section to a component that has none.
pub fn append(component: &mut Vec<u8>, crds: Vec<Crd>) -> Result<(), Error> {
    let list = serde_json::json!(by_name(crds)?).to_string();
    if list.len() > LARGEST_LIST {
        return Err(Error::TooLarge);
    }
    let section = CustomSection {
        name: NAME.into(),
        data: list.as_bytes().into(),
    };
    section.append_to_component(component);
    Ok(())
}
