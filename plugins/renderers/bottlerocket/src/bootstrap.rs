//! The document that the bootstrap container reads. It looks like cloud-config, but cloud-init
//! never sees it.

use crate::spec::{self, Bottlerocket};
use etcdadm_input::Input;
use etcdadm_render::yaml::{CloudConfig, Item};
use etcdadm_render::{Result, check, command, file};
use oarlock_sdk::render::RenderError;

pub fn user_data(input: &Input, spec: &Bottlerocket) -> Result<Vec<u8>> {
    let mut files = Vec::from(file::ca(&input.ca, "/var/lib/etcd/pki")?);
    for (index, file) in file::of_user(input)?.into_iter().enumerate() {
        if file.append || file.to_write_file().encoding.is_some() {
            let reason = "the bootstrap container writes only whole text files: no append, \
                          gzip or binary content";
            return Err(RenderError::unsupported(format!("/files/{index}"), reason));
        }
        if !matches!(file.user_and_group(), ("root", "root" | "")) {
            let reason =
                "the bootstrap container creates no users and sets no group: use root:root";
            return Err(RenderError::unsupported(
                format!("/files/{index}/owner"),
                reason,
            ));
        }
        files.push(file);
    }
    files.push(file::placeholder());

    let mut write_files = Vec::new();
    for file in &files {
        write_files.push(Item::data(&file.to_write_file())?);
    }
    let mut document = CloudConfig::default();
    document.list("write_files", &write_files);
    document.value("runcmd", &Item::data(&command_line(input, spec)?)?);
    Ok(document.into_bytes())
}

/// The container splits this at whitespace, knows no quoting, and demands every word.
fn command_line(input: &Input, spec: &Bottlerocket) -> Result<String> {
    let (repository, version) = repository_and_version(&spec.etcd_image)?;
    let cipher_suites = check::word(&input.etcd.cipher_suites, "/etcd/cipherSuites")?;
    let arguments = format!("{repository} {version} {cipher_suites}");
    Ok(match command::join_address(input)? {
        None => format!("EtcdadmInit {arguments}"),
        Some(address) => format!(
            "EtcdadmJoin {arguments} {}",
            check::word(address, "/etcd/joinAddress")?
        ),
    })
}

fn repository_and_version(image: &str) -> Result<(&str, &str)> {
    let path = format!("{}/etcdImage", spec::PATH);
    let (repository, tag) = check::word(image, &path)?
        .rsplit_once(':')
        .unwrap_or_default();
    let version = tag.strip_prefix('v').unwrap_or(tag);
    let is_tagged =
        !repository.is_empty() && !version.is_empty() && !tag.contains('/') && !image.contains('@');
    check::ensure(is_tagged, &path, "must be REPOSITORY:TAG, with no digest")?;
    Ok((repository, version))
}
