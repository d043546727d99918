//! Objects of one version, as a revision is asked to convert them.

use super::admission::invalid_reply;
use super::endpoint::Question;
use super::evidence::Case;
use super::responder::{Call, Responder};
use crate::cluster::{Fields, Object};
use crate::controller::{InvokeError, Recorded};
use oarlock_contract::reconcile::Key;
use oarlock_contract::webhook::Conversion;
use serde_json::json;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::time::Duration;

/// What one invocation converts. It is never empty.
pub struct Batch {
    pub crd: String,
    pub api_version: String,
    pub desired_api_version: String,
    pub objects: Vec<Arc<Object>>,
}

impl Batch {
    /// The contract's `ConversionRequest`.
    fn request(&self, config: &str) -> String {
        let objects = Vec::from_iter(self.objects.iter().map(|object| &*object.json));
        format!(
            r#"{{"config":{config},"desiredApiVersion":{},"plural":{},"objects":[{}]}}"#,
            json!(self.desired_api_version),
            json!(self.crd.split('.').next()),
            objects.join(","),
        )
    }

    fn read(&self, reply: &str) -> Result<Vec<Box<RawValue>>, String> {
        let converted: Vec<Box<RawValue>> = serde_json::from_str(reply).map_err(invalid_reply)?;
        if converted.len() != self.objects.len() {
            let wanted = self.objects.len();
            return Err(format!(
                "it returned {} objects for {wanted}",
                converted.len()
            ));
        }
        for (object, original) in converted.iter().zip(&self.objects) {
            // An empty one would erase the labels, and another object's would mix the two up.
            let metadata = Converted::parse(object).map_err(invalid_reply)?.metadata;
            if metadata.is_some_and(|metadata| !names(&metadata, &original.key)) {
                return Err(format!(
                    "the metadata that it returned for {} has another name or none: copy the \
                     original's, and keep the objects in order",
                    original.key
                ));
            }
        }
        Ok(converted)
    }
}

fn names(metadata: &Fields, key: &Key) -> bool {
    let text = |field| serde_json::from_str::<String>(metadata.get(field)?).ok();
    let has_namespace = text("namespace").is_none_or(|given| Some(given) == key.namespace);
    text("name").unwrap_or_default() == key.name && has_namespace
}

/// An object that a plugin has returned.
pub struct Converted<'a> {
    fields: Fields<'a>,
    metadata: Option<Fields<'a>>,
}

impl<'a> Converted<'a> {
    pub fn parse(object: &'a RawValue) -> serde_json::Result<Self> {
        let fields: Fields = serde_json::from_str(object.get())?;
        let metadata = fields.get("metadata").map(serde_json::from_str);
        Ok(Self {
            metadata: metadata.transpose()?,
            fields,
        })
    }

    /// With the original's kind and metadata, of which only labels and annotations may change. No
    /// value is parsed, so none is altered.
    pub fn complete(&self, original: &Fields, api_version: &str) -> serde_json::Result<String> {
        const CHANGEABLE: [&str; 2] = ["labels", "annotations"];
        let mut metadata = original.get("metadata").unwrap_or("{}").to_owned();
        if let Some(returned) = &self.metadata {
            let kept: Fields = serde_json::from_str(&metadata)?;
            let value = |name| Some((name, returned.get(name).filter(|json| *json != "null")?));
            let changed = Vec::from_iter(CHANGEABLE.into_iter().filter_map(value));
            metadata = kept.rewrite(&changed, &CHANGEABLE);
        }
        let api_version = serde_json::to_string(api_version)?;
        let identity = [
            ("apiVersion", api_version.as_str()),
            ("kind", original.get("kind").unwrap_or("null")),
            ("metadata", &metadata),
        ];
        Ok(self.fields.rewrite(&identity, &[]))
    }
}

#[async_trait::async_trait]
impl Case for Batch {
    fn webhook(&self) -> &str {
        &self.crd
    }

    fn subject(&self) -> String {
        let desired = &self.desired_api_version;
        format!("in converting {} to {desired}", self.objects[0].key)
    }

    fn size(&self) -> usize {
        self.objects.iter().map(|object| object.json.len()).sum()
    }

    fn is_for(&self, responder: &Responder) -> bool {
        let knows = |conversion: &Conversion, api_version: &str| {
            let (group, version) = api_version.split_once('/').unwrap_or_default();
            group == conversion.group && conversion.versions.iter().any(|known| known == version)
        };
        responder
            .description()
            .conversions
            .iter()
            .any(|conversion| {
                knows(conversion, &self.api_version)
                    && knows(conversion, &self.desired_api_version)
                    && conversion.crd() == self.crd
            })
    }

    async fn try_on(&self, responder: &Responder, patience: Duration) -> Result<(), InvokeError> {
        self.put_to(responder, patience).await.map(drop)
    }
}

impl Question for Batch {
    type Answer = Vec<Box<RawValue>>;

    const NEEDS_NO_ANSWER: bool = false;

    async fn put_to(
        &self,
        responder: &Responder,
        patience: Duration,
    ) -> Result<Self::Answer, InvokeError> {
        let call = Call {
            export: Recorded::Conversion(&self.crd),
            key: &self.objects[0].key,
            request: self.request(&responder.invoker.revision.guest.config),
            may_change_a_secret: false,
            patience,
        };
        responder.invoke(call, |reply| self.read(reply)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn complete(returned: &str) -> String {
        let original = r#"{"apiVersion":"a.b/v1","kind":"Boat","spec":{"size":1},
            "metadata":{"name":"a","labels":{"old":""},"managedFields":[{}]}}"#;
        let returned = RawValue::from_string(returned.into()).unwrap();
        let converted = Converted::parse(&returned).unwrap();
        let original = serde_json::from_str(original).unwrap();
        converted.complete(&original, "a.b/v2").unwrap()
    }

    #[test]
    fn only_labels_and_annotations_come_from_the_plugins_metadata() {
        let json = complete(r#"{"kind":"X","metadata":{"name":"b","annotations":{"new":""}}}"#);
        let metadata = json!({"name": "a", "annotations": {"new": ""}, "managedFields": [{}]});
        let expected = json!({"apiVersion": "a.b/v2", "kind": "Boat", "metadata": metadata});
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), expected);
    }

    #[test]
    fn a_reply_must_have_each_object_in_its_place() {
        let object = |name| crate::cluster::fixture(name, 1, json!({}));
        let batch = Batch {
            crd: "boats.a.b".into(),
            api_version: "a.b/v1".into(),
            desired_api_version: "a.b/v2".into(),
            objects: vec![object("a"), object("b")],
        };
        let is_read = |reply: Value| batch.read(&reply.to_string()).is_ok();
        let named = |name| json!({"metadata": {"name": name}});
        assert!(is_read(json!([named("a"), {}])));
        assert!(!is_read(json!([named("b"), named("a")])));
        assert!(!is_read(json!([named("a"), {"metadata": {}}])));
        assert!(!is_read(json!([named("a")])));
        assert!(!is_read(json!([named("a"), 7])));
    }

    #[test]
    fn an_object_with_no_metadata_keeps_its_labels_and_its_numbers() {
        let json = complete(r#"{"spec":{"length":123456789012345678901234567890}}"#);
        assert!(json.contains(r#""labels":{"old":""}"#), "{json}");
        assert!(json.contains("123456789012345678901234567890"), "{json}");
    }
}
