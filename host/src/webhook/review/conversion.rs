//! A ConversionReview. It may hold a whole list, which is converted in batches.

use super::{Exchange, Refusal, lack_of, request_of};
use crate::cluster::{Fields, Object, Resource};
use crate::controller::WorkItem;
use crate::plugin::QueueId;
use crate::webhook::conversion::{Batch, Converted};
use crate::webhook::endpoint::{Endpoint, Occasion};
use crate::webhook::evidence::Case;
use crate::webhook::lineup::Lineup;
use oarlock_policy::webhook::may_convert;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

const API_VERSION: &str = "apiextensions.k8s.io/v1";
const KIND: &str = "ConversionReview";
/// A batch is full at either, so that it fits the limits of one invocation in any language.
const BATCH_BYTES: usize = 128 << 10;
const BATCH_OBJECTS: usize = 100;
/// No object is smaller, so a review with more than its size allows is refused before it is parsed.
const SMALLEST_OBJECT: usize = 32;

/// Objects may grow to five times their size, but by no more than this in all.
const MOST_GROWTH: usize = 64 << 20;
const GROWTH_OF_ANY: usize = 1 << 20;

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    #[serde(borrow)]
    objects: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypeMeta {
    api_version: String,
    kind: String,
}

/// Objects that go to one revision together.
#[derive(Default)]
struct Pile {
    /// Theirs in the review.
    places: Vec<usize>,
    objects: Vec<Arc<Object>>,
    bytes: usize,
}

/// The work on one review.
struct Job<'a> {
    exchange: &'a Exchange<'a>,
    endpoint: &'a Endpoint,
    desired_api_version: &'a str,
    originals: &'a [&'a RawValue],
    converted: Vec<String>,
    /// How many more bytes the plugin may return.
    room: usize,
}

pub async fn review(exchange: &Exchange<'_>, body: &[u8]) -> Result<String, Refusal> {
    let request: Request = request_of(serde_json::from_slice(body)?, API_VERSION, KIND)?;
    let count = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(request.objects.get())?.len();
    if count > body.len() / SMALLEST_OBJECT {
        return Err(not_an_object());
    }
    let originals: Vec<&RawValue> = serde_json::from_str(request.objects.get())?;
    let result = match exchange.endpoint {
        Some(endpoint) => {
            let job = Job {
                exchange,
                endpoint,
                desired_api_version: &request.desired_api_version,
                originals: &originals,
                converted: vec![String::new(); originals.len()],
                room: body.len() + body.len().min(MOST_GROWTH / 4) * 4 + GROWTH_OF_ANY,
            };
            job.run().await
        }
        None => Err(Refusal::Failed("it does not exist: create it again".into())),
    };
    let (result, objects) = match result {
        Ok(objects) => (json!({"status": "Success"}), objects),
        Err(Refusal::Failed(cause)) => {
            let message = exchange.failure(cause);
            (json!({"status": "Failure", "message": message}), Vec::new())
        }
        Err(refusal) => return Err(refusal),
    };
    Ok(reply(&request.uid, &result, objects))
}

/// Each object is freed as it is copied.
fn reply(uid: &str, result: &Value, objects: Vec<String>) -> String {
    let mut reply = format!(
        r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","response":{{"uid":{},"result":{result},"convertedObjects":["#,
        json!(uid)
    );
    for (index, object) in objects.into_iter().enumerate() {
        reply.extend([if index == 0 { "" } else { "," }, &object]);
    }
    reply + "]}}"
}

fn not_an_object() -> Refusal {
    Refusal::Malformed("it holds something other than Kubernetes objects".into())
}

impl Job<'_> {
    async fn run(mut self) -> Result<Vec<String>, Refusal> {
        let mut piles: BTreeMap<(String, bool), Pile> = BTreeMap::new();
        let lineup = self.endpoint.lineup();
        for (place, original) in self.originals.iter().enumerate() {
            tokio::task::coop::consume_budget().await;
            let TypeMeta { api_version, kind } = serde_json::from_str(original.get())?;
            if api_version == self.desired_api_version {
                self.converted[place] = original.get().to_owned();
                continue;
            }
            let resource = Resource::namespaced(&api_version, "", &kind);
            let object = Object::parse(original.get().as_bytes(), &resource);
            let object = Arc::new(object.map_err(|_| not_an_object())?);
            let is_candidates = lineup.is_candidates(|| WorkItem {
                key: QueueId::default().key(object.key.clone()),
                object: Some(object.clone()),
                is_namespace: false,
            });
            let pile = piles
                .entry((api_version.clone(), is_candidates))
                .or_default();
            pile.bytes += object.json.len();
            pile.places.push(place);
            pile.objects.push(object);
            if pile.bytes >= BATCH_BYTES || pile.objects.len() >= BATCH_OBJECTS {
                let full = std::mem::take(pile);
                self.convert(api_version, is_candidates, full).await?;
            }
        }
        piles.retain(|_, pile| !pile.objects.is_empty());
        for ((api_version, is_candidates), pile) in piles {
            self.convert(api_version, is_candidates, pile).await?;
        }
        Ok(self.converted)
    }

    async fn convert(
        &mut self,
        api_version: String,
        is_candidates: bool,
        pile: Pile,
    ) -> Result<(), Refusal> {
        let batch = Batch {
            crd: self.exchange.route.name.to_owned(),
            api_version,
            desired_api_version: self.desired_api_version.to_owned(),
            objects: pile.objects,
        };
        let answer = self.ask(batch.into(), is_candidates).await;
        for (place, object) in pile
            .places
            .into_iter()
            .zip(answer.map_err(Refusal::Failed)?)
        {
            let overgrown = || Refusal::Failed("the converted objects are too large".into());
            self.room = self
                .room
                .checked_sub(object.get().len())
                .ok_or_else(overgrown)?;
            let original: Fields = serde_json::from_str(self.originals[place].get())?;
            let converted = Converted::parse(&object)?;
            self.converted[place] = converted.complete(&original, self.desired_api_version)?;
        }
        Ok(())
    }

    async fn ask(
        &self,
        batch: Arc<Batch>,
        is_candidates: bool,
    ) -> Result<Vec<Box<RawValue>>, String> {
        let Exchange { path, deadline, .. } = *self.exchange;
        let is_granted = || may_convert(&self.endpoint.plugin.grants.read().spec, &batch.crd);
        let will_do = |lineup: &Lineup| {
            let has_good = lineup.good.as_ref().is_some_and(|good| batch.is_for(good));
            let has_tried_all = !lineup.is_loading && lineup.has_plan;
            has_good || has_tried_all || (lineup.terms.is_some() && !is_granted())
        };
        let lineup = self.endpoint.lineup_when(deadline, will_do).await;
        if lineup.terms.is_some() && !is_granted() {
            return Err(format!(
                "spec.grants.conversion does not list {}",
                batch.crd
            ));
        }
        let occasion = Occasion {
            lineup: &lineup,
            path,
            is_candidates,
            deadline,
        };
        match self.endpoint.answer(batch.clone(), occasion).await {
            Ok(Some(converted)) => Ok(converted),
            Ok(None) if !lineup.has_all_conversions() => Err(lack_of(&lineup)),
            Ok(None) => Err(format!(
                "no revision converts {} from {} to {}",
                batch.crd, batch.api_version, batch.desired_api_version
            )),
            Err(error) => Err(error.to_string()),
        }
    }
}
