//! Has a module convert the objects that exist to each other version, and back.

use super::existing::{Existing, Reader};
use super::report::{Failure, Loss, Report, Webhook};
use super::versions::Versions;
use crate::cluster::{Cluster, Fields, Object};
use crate::webhook::{Batch, Converted, Question, Responder};
use anyhow::{Context, Result};
use oarlock_contract::webhook::Conversion;
use oarlock_text::json;
use serde_json::Value;
use std::time::Duration;

/// As long as the API server waits.
const PATIENCE: Duration = Duration::from_secs(30);

/// One conversion of one Plugin.
pub struct Converter<'a> {
    pub plugin: &'a str,
    pub conversion: &'a Conversion,
    pub responder: &'a Responder,
}

impl Converter<'_> {
    /// Tries it on what the reader gives. Tells whether the Plugin's watches and hooks can be given
    /// objects of this kind.
    pub async fn review(
        &self,
        cluster: &Cluster,
        reader: Option<&Reader<'_>>,
        report: &mut Report,
    ) -> Result<bool> {
        let crd = self.conversion.crd();
        let versions = Versions::read(self.conversion, cluster).await;
        let Some(versions) = versions.with_context(|| format!("cannot read the CRD {crd}"))? else {
            report.skip(self.plugin, self.webhook(), "the CRD is not installed");
            return Ok(true);
        };
        if let Some(reader) = reader {
            let tried = self.try_all(&versions, reader, report).await;
            tried.with_context(|| format!("cannot read the objects of {crd}"))?;
        }

        let Some(obstacle) = versions.obstacle(self.responder.description()) else {
            return Ok(true);
        };
        let object = format!("customresourcedefinitions.apiextensions.k8s.io {crd}");
        let error = format!(
            "{obstacle}. The plugin's controllers and hooks are left out until the CRD has its \
             versions and a conversion webhook"
        );
        let failure = Failure::of_webhook(self.plugin, self.webhook(), &object, error);
        report.failures.push(failure);
        Ok(false)
    }

    fn webhook(&self) -> Webhook {
        Webhook::Conversion(self.conversion.crd())
    }

    async fn try_all(
        &self,
        versions: &Versions<'_>,
        reader: &Reader<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let Some(source) = versions.source() else {
            let reason = "the API server cannot show the objects in a version that it converts";
            report.skip(self.plugin, self.webhook(), reason);
            return Ok(());
        };
        let discovery = &reader.cluster.discovery;
        let resource = discovery.resolve(source, &self.conversion.plural).await?;
        for existing in reader.list(&resource, None).await? {
            report.note_tried(&existing.address());
            for through in versions.known().filter(|version| version != source) {
                self.try_one(versions, &existing, through, report).await?;
            }
        }
        Ok(())
    }

    /// Each object goes alone, so that a failure is known to be its own.
    async fn try_one(
        &self,
        versions: &Versions<'_>,
        existing: &Existing,
        through: String,
        report: &mut Report,
    ) -> Result<()> {
        let address = existing.address();
        let source = &existing.resource.api_version;
        let before = existing.value()?;
        let round_trip = async {
            let mut there = self.convert(existing, &before, source, &through).await?;
            versions.prune(&mut there, &through);
            self.convert(existing, &there, &through, source).await
        };
        match round_trip.await {
            Ok(after) if survives(&before, &after) => {}
            Ok(after) => {
                let loss = Loss::new(self.plugin, &address, through, before, after);
                report.losses.push(loss);
            }
            Err(cause) => {
                let error = format!("{cause:#}");
                let failure = Failure::of_webhook(self.plugin, self.webhook(), &address, error);
                report.failures.push(failure);
            }
        }
        Ok(())
    }

    async fn convert(
        &self,
        existing: &Existing,
        state: &Value,
        from: &str,
        to: &str,
    ) -> Result<Value> {
        let text = state.to_string();
        let mut resource = (*existing.resource).clone();
        resource.api_version = from.to_owned();
        let batch = Batch {
            crd: self.conversion.crd(),
            api_version: from.to_owned(),
            desired_api_version: to.to_owned(),
            objects: vec![Object::parse(text.as_bytes(), &resource)?.into()],
        };
        let answer = batch.put_to(self.responder, PATIENCE).await;
        let answer = answer.with_context(|| format!("from {from} to {to}"))?;
        let original: Fields = serde_json::from_str(&text)?;
        let converted = Converted::parse(&answer[0])?.complete(&original, to)?;
        Ok(json::parse(converted.as_bytes())?)
    }
}

/// Whether all that was there still is. A field that is new, such as a default, is no loss.
fn survives(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => before
            .iter()
            .all(|(name, value)| survives(value, after.get(name).unwrap_or(&Value::Null))),
        (Value::Array(before), Value::Array(after)) => {
            let mut pairs = before.iter().zip(after);
            before.len() == after.len() && pairs.all(|(before, after)| survives(before, after))
        }
        (Value::Object(before), Value::Null) => before.is_empty(),
        (Value::Array(before), Value::Null) => before.is_empty(),
        (Value::Number(before), Value::Number(after)) if before.is_f64() || after.is_f64() => {
            before.as_f64() == after.as_f64()
        }
        _ => before == after,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_what_is_gone_or_altered_is_lost() {
        let before = json!({"size": 1, "crew": [{"name": "ann"}], "flags": [], "rig": {}});
        let kept = json!({"size": 1.0, "crew": [{"name": "ann", "rank": null}], "new": 2});
        assert!(survives(&before, &kept));
        for lossy in [
            json!({"crew": [{"name": "ann"}]}),
            json!({"size": 2, "crew": [{"name": "ann"}]}),
            json!({"size": 1, "crew": [{}]}),
            json!({"size": 1, "crew": [{"name": "ann"}, {"name": "ann"}]}),
        ] {
            assert!(!survives(&before, &lossy), "{lossy}");
        }
    }
}
