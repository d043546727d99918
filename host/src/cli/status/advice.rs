//! What a person can do about each reason of a condition.

use oarlock_api::PluginId;

/// `None` where all is well, or waiting is enough. No text of the status gets into it.
pub fn fix_for(reason: &str, plugin: PluginId) -> Option<String> {
    let (fix, object) = match plugin.namespace {
        Some(namespace) => (
            for_tenant(reason).or(for_anyone(reason))?,
            format!("tenantplugin/{} -n {namespace}", plugin.name),
        ),
        None => (for_anyone(reason)?, format!("plugin/{plugin}")),
    };
    let fix = fix.replace("OBJECT", &object);
    Some(fix.replace("PLUGIN", &plugin.to_string()))
}

/// Where the usual advice takes rights that a tenant lacks.
fn for_tenant(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "NoPolicy" => "ask an administrator for a TenantPolicy that selects this namespace",
        "Refused" => {
            "keep within what the cause allows (`kubectl edit OBJECT`), or ask an administrator to \
             widen the TenantPolicy"
        }
        "MissingRBAC" => {
            "apply the account and the roles that `oarlock rbac tenantplugin/PLUGIN` prints. The \
             host retries"
        }
        "MissingGrants" => {
            "add these rules to spec.grants (`kubectl edit OBJECT`), then apply what `oarlock rbac \
             tenantplugin/PLUGIN` prints"
        }
        "MissingCRD" => {
            "ask an administrator to install this version of the kind, or use a module made for \
             one that the cluster serves"
        }
        "WatchFailed" => {
            "watch less or raise the limit that the cause names, or else show it to an \
             administrator. The host retries"
        }
        "InvalidSpec" => "correct the TenantPlugin: `kubectl edit OBJECT`",
        "HostTrouble" => "tell an administrator that the host lacks memory. It retries",
        "NotSelected" => {
            "ask an administrator to give the TenantPolicy labels that a host's --selector matches"
        }
        "WebhooksOff" => "ask an administrator to switch the host's webhooks on",
        "NamespacesUnserved" => "apply what `oarlock rbac tenantplugin/PLUGIN` prints",
        _ => return None,
    })
}

fn for_anyone(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "MissingGrants" => {
            "apply the roles that `oarlock rbac` prints for these rules, then add the rules to \
             spec.grants"
        }
        "MissingCRD" => {
            "have the cluster serve this version of the kind, or use a module made for one that it serves"
        }
        "MissingRBAC" => {
            "apply the roles that `oarlock rbac` prints, with --bind unless the chart installed the host. The host retries"
        }
        "WatchFailed" => "mend the API, or raise the limit, that the cause names. The host retries",
        "FetchFailed" => "mend spec.module, its pull Secret or its server. The host retries",
        "VerificationFailed" => "mend the digest, the signature or the signers in spec.module",
        "InvalidSpec" => "correct the Plugin: `kubectl edit OBJECT`",
        "InvalidConfig" => "correct spec.config: `kubectl edit OBJECT`",
        "InvalidModule" => "name another module, or go back: `oarlock rollout undo PLUGIN`",
        "HostTrouble" => "give the host more memory. It retries",
        "RolledBack" => "mend the revision, or give it up: `oarlock rollout undo PLUGIN`",
        "Suspended" => "unset spec.suspend to run it",
        "NotSelected" => "give the Plugin labels that a host's --selector matches",
        "AwaitingPromotion" => "`oarlock rollout promote PLUGIN`, or `oarlock rollout undo PLUGIN`",
        "Held" => {
            "check status.trial.deleted, then `oarlock rollout promote PLUGIN` or `oarlock rollout \
             undo PLUGIN`"
        }
        "NoSuccess" => "mend the failures, or go back: `oarlock rollout undo PLUGIN`",
        "PartlyFailing" => {
            "mend the failures, go back with `oarlock rollout undo PLUGIN`, or accept them with \
             `oarlock rollout promote PLUGIN`"
        }
        "NoObjects" => "mend its watch or, if this is meant, `oarlock rollout promote PLUGIN`",
        "NoRequests" => "make a write that its hooks cover, or `oarlock rollout promote PLUGIN`",
        "WebhooksOff" => {
            "set the chart's webhooks.enabled or, outside a cluster, give the host --webhook-url"
        }
        "NamespacesUnserved" => "create the namespace, apply its roles, or take it from the spec",
        "TooLarge" | "CannotKeep" => "keep the module's source reachable, since a restart needs it",
        _ => return None,
    })
}
