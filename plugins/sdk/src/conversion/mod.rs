//! Converts an object between two versions, by the fewest of a module's functions.

mod partial;

use crate::json::decode;
use crate::{Error, Resource, Result, ResultExt, group_of};
use oarlock_contract::webhook::Conversion;
use partial::Partial;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use std::collections::VecDeque;

type Convert<C> = Box<dyn Fn(&RawValue, &C) -> Result<Box<RawValue>>>;

/// One function, from one API version of a kind to another.
struct Step<C> {
    plural: &'static str,
    from: &'static str,
    to: &'static str,
    convert: Convert<C>,
}

/// The functions of all kinds that a module converts.
pub(crate) struct Converters<C>(Vec<Step<C>>);

/// What can be read of an object in any version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline {
    /// Empty between two steps.
    #[serde(default)]
    api_version: String,
}

impl Outline {
    fn of(object: &RawValue) -> Result<Self> {
        Ok(serde_json::from_str(object.get())?)
    }
}

impl<C> Converters<C> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn add<A, B>(&mut self, convert: fn(A, &C) -> Result<B>)
    where
        A: Resource + DeserializeOwned + 'static,
        B: Resource + Serialize + DeserializeOwned + 'static,
        C: 'static,
    {
        let convert = move |json: &RawValue, config: &C| {
            let object = match decode(json.get()) {
                Ok(object) => object,
                Err(error) => {
                    let partial = Partial::of(json)?;
                    match partial.read() {
                        Some(object) => object,
                        None if partial.may_pass::<A, B>() => return Ok(json.to_owned()),
                        None => return Err(error).context("cannot read the object"),
                    }
                }
            };
            Ok(to_raw_value(&convert(object, config)?)?)
        };
        self.0.push(Step {
            plural: A::PLURAL,
            from: A::API_VERSION,
            to: B::API_VERSION,
            convert: Box::new(convert),
        });
    }

    /// One for each kind.
    pub(crate) fn described(&self) -> Vec<Conversion> {
        let mut conversions: Vec<Conversion> = Vec::new();
        for step in &self.0 {
            let (group, version) = step.from.split_once('/').unwrap_or(("", step.from));
            let is_of_kind =
                |other: &&mut Conversion| other.group == group && other.plural == step.plural;
            match conversions.iter_mut().find(is_of_kind) {
                Some(known) if known.versions.iter().any(|known| known == version) => {}
                Some(known) => known.versions.push(version.into()),
                None => conversions.push(Conversion {
                    group: group.into(),
                    plural: step.plural.into(),
                    versions: vec![version.into()],
                }),
            }
        }
        conversions
    }

    /// The host takes it that each version leads to every other.
    pub(crate) fn check(&self) -> Result<()> {
        for step in &self.0 {
            let group = group_of(step.from);
            let is_of_kind =
                |other: &&Step<C>| other.plural == step.plural && group_of(other.from) == group;
            let mut of_kind = self.0.iter().filter(is_of_kind);
            if !of_kind.clone().any(|other| other.from == step.to) || step.from == step.to {
                return Err(Error::new(format!(
                    "a conversion is between two versions of one kind, which that of {} in {} is not",
                    step.plural, step.from
                )));
            }
            of_kind
                .try_for_each(|other| self.route(step.plural, step.from, other.from).map(drop))?;
        }
        Ok(())
    }

    pub(crate) fn convert(
        &self,
        plural: &str,
        object: &RawValue,
        wanted: &str,
        config: &C,
    ) -> Result<Box<RawValue>> {
        let outline = Outline::of(object)?;
        let mut converted: Option<Box<RawValue>> = None;
        for step in self.route(plural, &outline.api_version, wanted)? {
            let result = (step.convert)(converted.as_deref().unwrap_or(object), config);
            converted = Some(result.context(format_args!("from {} to {}", step.from, step.to))?);
        }
        Ok(converted.unwrap_or_else(|| object.to_owned()))
    }

    fn route(&self, plural: &str, from: &str, to: &str) -> Result<Vec<&Step<C>>> {
        let mut seen = vec![from];
        let mut routes = VecDeque::from([(from, Vec::new())]);
        while let Some((reached, route)) = routes.pop_front() {
            if reached == to {
                return Ok(route);
            }
            for step in &self.0 {
                if step.plural == plural && step.from == reached && !seen.contains(&step.to) {
                    seen.push(step.to);
                    routes.push_back((step.to, [&route[..], &[step]].concat()));
                }
            }
        }
        Err(Error::new(format!(
            "no conversion of {plural} leads from {from} to {to}"
        )))
    }
}
