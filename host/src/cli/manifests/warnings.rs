//! What an administrator should know before applying the output.

use crate::capability::CAPABILITIES;
use crate::cli::module::Described;
use crate::cli::{inspect, plugins};
use crate::crds::Crd;
use anyhow::Result;
use oarlock_api::Plugin;
use oarlock_contract::grants::Grants;

/// A client-side apply copies the object into an annotation, and those have 256 KiB in all.
const LARGEST_FOR_CLIENT_SIDE: usize = 230 << 10;

pub fn not_for_a_tenant(crd: &Crd) -> String {
    format!(
        "warning: The CRD {} is left out, since only a cluster administrator can install it. \
         `oarlock inspect MODULE -o crds` prints it.",
        crd.name()
    )
}

pub fn lines(plugin: &Plugin, described: &Described, crds: &[Crd]) -> Result<Vec<String>> {
    // The module chose these names, which may be those of something else in the cluster.
    let mut lines = vec![format!(
        "note: this creates or replaces the {} {}",
        plugin.id().kind(),
        plugin.name
    )];
    if let Some(account) = &plugin.spec.service_account {
        lines.push(format!("note: it acts as the service account {account}"));
    } else if !plugin.spec.grants.kube.is_empty() {
        lines.push(
            "note: it acts as the host, which gets its roles. --account gives it its own".into(),
        );
    }
    for crd in crds {
        lines.push(format!(
            "note: this creates or replaces the CRD {}",
            crd.name()
        ));
    }
    for rule in &plugin.spec.grants.render {
        let renderers = rule.renderers.join(", ");
        lines.push(format!(
            "note: the renderers that it may call are Plugins of their own: {renderers}"
        ));
    }

    let needs = described.needs();
    let mut warnings = CAPABILITIES.warnings(&plugin.spec.grants);
    if matches!(described, Described::Renderer(_)) {
        warnings.push(inspect::RENDERER_WARNING.into());
    }
    warnings.extend(inspect::crd_warnings(crds, &needs));
    for crd in crds {
        if crd.size() > LARGEST_FOR_CLIENT_SIDE {
            warnings.push(format!(
                "The CRD {} is so large that it needs `kubectl apply --server-side`.",
                crd.name()
            ));
        }
    }
    lines.extend(warnings.iter().map(|text| format!("warning: {text}")));

    let missing = plugins::missing_grants(needs, &plugin.spec)?;
    if missing != Grants::default() {
        lines.push("warning: The plugin will not start until spec.grants also has:".into());
        lines.extend(inspect::indented(&missing));
    }
    Ok(lines)
}
