//! The versions in which the cluster can show the objects of a kind that a module converts.

use crate::cluster::{Cluster, Error};
use crate::crds;
use oarlock_contract::describe::Description;
use oarlock_contract::discovery::accepts_version;
use oarlock_contract::kube::group_of;
use oarlock_contract::reconcile::Key;
use oarlock_contract::webhook::Conversion;
use serde_json::Value;
use std::collections::BTreeMap;

/// What the cluster's CRD says. Each version is an `apiVersion`.
pub struct Versions<'a> {
    conversion: &'a Conversion,
    /// The one in which objects are written comes first.
    served: Vec<String>,
    /// All in which objects may lie.
    stored: Vec<String>,
    schemas: BTreeMap<String, Value>,
    has_webhook: bool,
}

impl<'a> Versions<'a> {
    /// Gives none if there is no such CRD.
    pub async fn read(
        conversion: &'a Conversion,
        cluster: &Cluster,
    ) -> Result<Option<Self>, Error> {
        let discovery = &cluster.discovery;
        let resource = discovery
            .resolve_kind(crds::API_VERSION, crds::KIND)
            .await?;
        let key = Key::new(None, &conversion.crd());
        let crd = match cluster.unguarded.get(&resource, &key).await {
            Err(Error::NotFound(_)) => return Ok(None),
            found => found?,
        };
        let in_group =
            |name: &Value| format!("{}/{}", conversion.group, name.as_str().unwrap_or_default());
        let mut served = Vec::from_iter(items(&crd["spec"]["versions"]));
        served.retain(|version| version["served"] == true);
        served.sort_by_key(|version| version["storage"] != true);
        let names = served.iter().map(|version| &version["name"]);
        let stored = items(&crd["status"]["storedVersions"]);
        let with_schema = |version: &Value| {
            let schema = version["schema"]["openAPIV3Schema"].clone();
            (in_group(&version["name"]), schema)
        };
        Ok(Some(Self {
            conversion,
            served: names.map(in_group).collect(),
            stored: stored.map(in_group).collect(),
            schemas: items(&crd["spec"]["versions"]).map(with_schema).collect(),
            has_webhook: crd["spec"]["conversion"]["strategy"] == "Webhook",
        }))
    }

    /// Drops what the API server would of a converted object. A version that the CRD lacks loses
    /// nothing.
    pub fn prune(&self, object: &mut Value, version: &str) {
        if let Some(schema) = self.schemas.get(version) {
            crds::pruning::prune(object, schema);
        }
    }

    /// Those that the module converts between.
    pub fn known(&self) -> impl Iterator<Item = String> {
        let Conversion {
            group, versions, ..
        } = self.conversion;
        versions.iter().map(move |name| format!("{group}/{name}"))
    }

    /// The best one to convert from, if there is any.
    pub fn source(&self) -> Option<&str> {
        let is_known = |version: &str| self.known().any(|known| known == version);
        let mut served = self.served.iter().map(String::as_str);
        served.find(|version| self.is_true(version) && is_known(version))
    }

    /// Why the module's watches or hooks would not get what they will once it runs.
    pub fn obstacle(&self, description: &Description) -> Option<String> {
        let watched = (description.all_watches()).map(|watch| (&watch.api_version, &watch.plural));
        let hooked = (description.admission.iter()).flat_map(|hook| &hook.resources);
        let hooked = hooked.map(|kind| (&kind.api_version, &kind.plural));
        let Conversion { group, plural, .. } = self.conversion;
        let mut used = watched.chain(hooked);
        used.find_map(|(wanted, kind)| {
            let is_converted = kind == plural && group_of(wanted) == group;
            self.obstacle_to(wanted).filter(|_| is_converted)
        })
    }

    /// `wanted` may leave the host a choice.
    fn obstacle_to(&self, wanted: &str) -> Option<String> {
        let mut accepted = Vec::from_iter(&self.served);
        accepted.retain(|served| accepts_version(wanted, served));
        if accepted.is_empty() {
            return Some(format!("the CRD does not serve {wanted} yet"));
        }
        let relabelled = accepted
            .into_iter()
            .find(|version| !self.is_true(version))?;
        Some(format!(
            "the CRD stores {} and has no conversion webhook yet, so objects read as {relabelled} \
             would lack fields",
            self.stored.join(" and ")
        ))
    }

    /// Without a webhook, the API server only relabels an object, and drops what does not fit.
    fn is_true(&self, version: &str) -> bool {
        self.has_webhook || self.stored.iter().all(|stored| stored == version)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
