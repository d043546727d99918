//! What a person can do about each reason of a condition.

/// `None` where all is well, or waiting is enough.
pub fn fix_for(reason: &str, plugin: &str) -> Option<String> {
    let fix = match reason {
        "MissingGrants" => {
            "apply the roles that `oarlock rbac` prints for these rules, then add the rules to \
             spec.grants"
        }
        "MissingCRD" => {
            "have the cluster serve this version of the kind, or use a module made for one that it serves"
        }
        "MissingRBAC" => "apply the roles that `oarlock rbac` prints. The host retries",
        "WatchFailed" => "mend the API, or raise the limit, that the cause names. The host retries",
        "FetchFailed" => "mend spec.module, its pull Secret or its server. The host retries",
        "VerificationFailed" => "mend the digest, the signature or the signers in spec.module",
        "InvalidSpec" => "correct the Plugin: `kubectl edit plugin/PLUGIN`",
        "InvalidConfig" => "correct spec.config: `kubectl edit plugin/PLUGIN`",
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
    };
    Some(fix.replace("PLUGIN", plugin))
}
