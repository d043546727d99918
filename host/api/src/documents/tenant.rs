//! Confines a TenantPlugin's spec to its own namespace.

use super::InvalidPlugin;
use crate::Controls;

impl Controls {
    /// Fills in the namespace wherever a TenantPlugin may leave it out, and refuses any other.
    pub fn confine_to(&mut self, namespace: &str) -> Result<(), InvalidPlugin> {
        let beyond = |field: String| InvalidPlugin::BeyondNamespace {
            field,
            namespace: namespace.to_owned(),
        };
        if self.namespaces.iter().any(|listed| listed != namespace) {
            return Err(beyond("spec.namespaces".into()));
        }
        if self.namespace_selector.is_some() {
            return Err(beyond("spec.namespaceSelector".into()));
        }
        for (index, rule) in self.grants.kube.iter().enumerate() {
            // A pattern only narrows the namespaces that are served, but a name would add one.
            let is_other = |text: &String| text != namespace && !text.contains(['*', '{']);
            if rule.namespaces.iter().any(is_other) {
                return Err(beyond(format!("spec.grants.kube[{index}].namespaces")));
            }
        }
        if !self.grants.conversion.is_empty() {
            return Err(InvalidPlugin::TenantConverts);
        }
        let account = self.service_account.as_mut();
        let account = account.ok_or(InvalidPlugin::TenantNeedsAccount)?;
        if !account.namespace.is_empty() && account.namespace != namespace {
            return Err(beyond("spec.serviceAccount.namespace".into()));
        }
        account.namespace = namespace.to_owned();
        self.namespaces = vec![namespace.to_owned()];
        Ok(())
    }
}
