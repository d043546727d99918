//! What Bottlerocket's API demands of a setting. One value that it rejects keeps the machine from
//! booting.

use crate::spec::{self, Bottlerocket};
use etcdadm_render::check::{ensure, is_made_of};
use etcdadm_render::file::from_base64;
use etcdadm_render::{Result, base64};

/// For a container or a certificate bundle.
pub fn name<'a>(text: &'a str, path: &str) -> Result<&'a str> {
    ensure(
        is_made_of(text, "-") && text.len() <= 76,
        path,
        "must be at most 76 letters, digits and -",
    )?;
    Ok(text)
}

pub fn hostname(text: &str) -> Result<&str> {
    let is_label =
        |label: &str| is_made_of(label, "-") && label.len() <= 63 && !label.starts_with('-');
    let is_valid =
        text.len() <= 253 && !text.contains(char::is_uppercase) && text.split('.').all(is_label);
    let advice =
        "must be a lowercase DNS name with at most 63 characters between dots: rename the Machine";
    ensure(text.is_empty() || is_valid, "/hostname", advice)?;
    Ok(text)
}

/// Joins wrapped lines.
pub fn user_data(text: &str, path: &str) -> Result<String> {
    from_base64(text.as_bytes(), path).map(base64)
}

/// Only the framing is checked, and not what the certificates say.
pub fn certificates<'a>(text: &'a str, path: &str) -> Result<&'a str> {
    let is_certificate = |block: &str| {
        let content = block.split_once("-----END CERTIFICATE-----");
        let der = content.and_then(|(content, _)| from_base64(content.as_bytes(), path).ok());
        der.is_some_and(|der| !der.is_empty())
    };
    let blocks = Vec::from_iter(text.split("-----BEGIN CERTIFICATE-----").skip(1));
    ensure(
        !blocks.is_empty() && blocks.into_iter().all(is_certificate),
        path,
        "must be certificates in PEM, which begin with -----BEGIN CERTIFICATE-----",
    )?;
    Ok(text)
}

/// A path ends before the key, which may hold anything.
pub fn kernel(spec: &Bottlerocket) -> Result<()> {
    let is_sysctl = |key: &String| {
        is_made_of(key, "./_-")
            && key.len() <= 128
            && !key.contains("..")
            && !key.starts_with(['.', '/'])
    };
    ensure(
        spec.kernel.sysctl_settings.keys().all(is_sysctl),
        &format!("{}/kernel/sysctlSettings", spec::PATH),
        "each key must be a name such as vm.swappiness: at most 128 letters, digits and ./_-",
    )?;

    let parameters = &spec.boot.boot_kernel_parameters;
    let path = format!("{}/boot/bootKernelParameters", spec::PATH);
    let is_key = |key: &String| key.split('.').all(|word| is_made_of(word, "_-"));
    ensure(
        parameters.keys().all(is_key),
        &path,
        "each key must be words of letters, digits, _ and -, joined by dots",
    )?;
    let is_value = |value: &String| {
        value.chars().all(|c| matches!(c, ' '..='~'))
            && !(value.contains('"') && value.contains('\''))
    };
    let advice = "each value must be printable ASCII, with at most one kind of quote";
    ensure(parameters.values().flatten().all(is_value), &path, advice)
}
