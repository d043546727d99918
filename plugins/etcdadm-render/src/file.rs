//! Files to write on the machine, checked and decoded.

use crate::check::{ensure, is_plain_path_part};
use crate::{Result, if_set};
use base64::prelude::{BASE64_STANDARD, Engine};
use etcdadm_input::{Ca, Encoding, Input};
use oarlock_sdk::render::RenderError;
use serde::Serialize;

const ROOT: &str = "root:root";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// A file with its content decoded from base64.
pub struct File {
    pub path: String,
    /// `USER` or `USER:GROUP`.
    pub owner: String,
    pub mode: Option<u32>,
    pub append: bool,
    pub content: Vec<u8>,
    /// Whether the machine must decompress the content.
    pub gzip: bool,
}

/// An entry of cloud-init's `write_files`.
#[derive(Serialize)]
pub struct WriteFile<'a> {
    path: &'a str,
    owner: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    permissions: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    append: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub defer: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    content: String,
}

impl File {
    /// A file that root owns.
    pub fn new(path: impl Into<String>, mode: Option<u32>, content: impl Into<Vec<u8>>) -> Self {
        Self {
            path: path.into(),
            owner: ROOT.into(),
            mode,
            append: false,
            content: content.into(),
            gzip: false,
        }
    }

    /// The group is empty if the owner names none.
    pub fn user_and_group(&self) -> (&str, &str) {
        self.owner.split_once(':').unwrap_or((&self.owner, ""))
    }

    /// The file as cloud-init takes it: as text if it can be, and else in base64.
    pub fn to_write_file(&self) -> WriteFile<'_> {
        let (encoding, content) = match str::from_utf8(&self.content) {
            _ if self.gzip => (Some(Encoding::GzipBase64), crate::base64(&self.content)),
            Ok(text) => (None, text.to_owned()),
            Err(_) => (Some(Encoding::Base64), crate::base64(&self.content)),
        };
        let permissions = self.mode.map(|mode| format!("0{mode:03o}"));
        WriteFile {
            path: &self.path,
            owner: &self.owner,
            permissions,
            append: self.append,
            defer: false,
            encoding,
            content,
        }
    }
}

/// `ca.crt` and `ca.key` in a folder.
pub fn ca(ca: &Ca, folder: &str) -> Result<[File; 2]> {
    ensure(!ca.certificate.is_empty(), "/ca/certificate", "must be set")?;
    ensure(!ca.key.is_empty(), "/ca/key", "must be set")?;
    Ok([
        File::new(format!("{folder}/ca.crt"), Some(0o640), &*ca.certificate),
        File::new(format!("{folder}/ca.key"), Some(0o600), &*ca.key),
    ])
}

/// Makes the folder in which Cluster API looks for the sign of success.
pub fn placeholder() -> File {
    File::new(
        "/run/cluster-api/placeholder",
        Some(0o640),
        "This file exists so that its folder does.\n",
    )
}

/// The input's `files`.
pub fn of_user(input: &Input) -> Result<Vec<File>> {
    input
        .files
        .iter()
        .enumerate()
        .map(|(index, file)| decode(file, &format!("/files/{index}")))
        .collect()
}

fn decode(file: &etcdadm_input::File, at: &str) -> Result<File> {
    let is_plain = file
        .path
        .strip_prefix('/')
        .is_some_and(|rest| rest.split('/').all(is_plain_path_part));
    ensure(
        is_plain,
        &format!("{at}/path"),
        "must be absolute, with no empty, . or .. part",
    )?;
    let source = match file.content_base64 {
        Some(_) => format!("{at}/contentBase64"),
        None => format!("{at}/content"),
    };
    let mut content = match &file.content_base64 {
        Some(text) => from_base64(text.as_bytes(), &source)?,
        None => file.content.clone().into_bytes(),
    };
    if matches!(file.encoding, Some(Encoding::Base64 | Encoding::GzipBase64)) {
        content = from_base64(&content, &source)?;
    }
    let gzip = matches!(file.encoding, Some(Encoding::Gzip | Encoding::GzipBase64));
    ensure(
        !gzip || content.starts_with(GZIP_MAGIC),
        &source,
        "is not gzip data: mend it, or the file's encoding",
    )?;

    let owner = if_set(&file.owner).unwrap_or(ROOT).to_owned();
    Ok(File {
        path: file.path.clone(),
        owner,
        mode: parse_mode(&file.permissions, &format!("{at}/permissions"))?,
        append: file.append,
        content,
        gzip,
    })
}

fn parse_mode(permissions: &str, path: &str) -> Result<Option<u32>> {
    if permissions.is_empty() {
        return Ok(None);
    }
    match u32::from_str_radix(permissions, 8) {
        Ok(mode) if mode <= 0o7777 => Ok(Some(mode)),
        _ => Err(RenderError::invalid(path, "must be octal, such as 0640")),
    }
}

/// Lines may be wrapped.
pub fn from_base64(text: &[u8], path: &str) -> Result<Vec<u8>> {
    let unwrapped: Vec<u8> = text
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    let refuse = |_| RenderError::invalid(path, "is not base64 with its padding: encode it again");
    BASE64_STANDARD.decode(unwrapped).map_err(refuse)
}
