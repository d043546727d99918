//! A file of Plugins. One that is read has a usable name, and reads the same after it has been
//! written out.

use oarlock_api::{self as api, documents};
use oarlock_policy::Rules;
use serde_json::json;

pub fn check(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    for plugin in documents::read_plugins(file.path()).unwrap_or_default() {
        assert!(oarlock_contract::names::is_dns_label(&plugin.name));
        assert!(plugin.spec.module.source().is_ok());
        let metadata = json!({
            "name": plugin.name,
            "labels": plugin.labels,
            "annotations": plugin.annotations,
        });
        let written = json!({
            "apiVersion": api::API_VERSION,
            "kind": api::KIND,
            "metadata": metadata,
            "spec": plugin.spec,
        });
        assert_eq!(documents::plugin(written).as_ref(), Ok(&plugin));
        let _may_be_refused = Rules::new(plugin.spec.grants, plugin.spec.namespaces);
    }
}
