//! `spec.bottlerocketConfig`.

use etcdadm_input::Input;
use etcdadm_render::{Result, check};
use oarlock_sdk::render::RenderError;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const PATH: &str = "/spec/bottlerocketConfig";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bottlerocket {
    pub bootstrap_image: String,
    pub pause_image: String,
    pub etcd_image: String,
    pub admin_image: String,
    pub control_image: String,
    pub kernel: Kernel,
    pub boot: Boot,
    pub custom_bootstrap_containers: Vec<BootstrapContainer>,
    pub custom_host_containers: Vec<HostContainer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kernel {
    pub sysctl_settings: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Boot {
    pub boot_kernel_parameters: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BootstrapContainer {
    pub name: String,
    pub image: String,
    pub mode: Mode,
    #[serde(default)]
    pub essential: bool,
    /// Already base64.
    #[serde(default)]
    pub user_data: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Always,
    Off,
    Once,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostContainer {
    pub name: String,
    pub image: String,
    pub superpowered: bool,
    /// Already base64.
    #[serde(default)]
    pub user_data: String,
}

impl Bottlerocket {
    pub fn of(input: &Input) -> Result<Self> {
        let value = input.spec.get("bottlerocketConfig");
        let value = value
            .ok_or_else(|| RenderError::invalid(PATH, "must be set for the format bottlerocket"))?;
        let spec: Self = serde_path_to_error::deserialize(value).map_err(|error| {
            let steps = error
                .path()
                .iter()
                .map(|step| format!("/{}", step.to_string().trim_matches(['[', ']'])));
            RenderError::invalid(
                format!("{PATH}{}", steps.collect::<String>()),
                error.inner(),
            )
        })?;
        check::ensure(
            !spec.bootstrap_image.is_empty(),
            &format!("{PATH}/bootstrapImage"),
            "must be set",
        )?;
        Ok(spec)
    }
}
