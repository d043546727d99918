//! The `render` interface: a controller has a renderer plugin turn its input into a hidden value.

mod bindings;
mod input;
pub(super) mod rules;

use super::definition::{Capability, no_dry_run};
use super::error::Error;
use super::invocation::{Effect, Invocation};
use super::services::RenderFailure;
use crate::cluster::preview::Preview;
use crate::plugin::Summary;
use crate::record::{Entry, Exposure, Reply};
use oarlock_contract::grants::Grants;
use oarlock_contract::render::{RenderOptions, Rendered};
use oarlock_policy::InvalidRule;
use oarlock_text::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;
use std::time::Duration;

/// Well within a caller's default timeout, so that it can report a renderer that hangs or gets no
/// processor.
const LONGEST_RENDER: Duration = Duration::from_secs(20);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Render {
        renderer: String,
        input: String,
        options: RenderOptions,
    },
}

pub struct Request {
    renderer: String,
    input: Value,
    options: RenderOptions,
}

pub struct Render;

impl Capability for Render {
    const INTERFACE: &'static str = "render";
    const IS_FOR_RENDERERS: bool = false;

    type Call = Call;
    type Request = Request;
    type Permit = ();

    fn check_rules(rules: &Grants) -> Result<(), InvalidRule> {
        rules::check(&rules.render)
    }

    fn find_missing(needs: &Grants, grants: &Grants, missing: &mut Grants) {
        missing.render = rules::missing(&needs.render, &grants.render);
    }

    fn warnings(rules: &Grants) -> Vec<String> {
        rules::warnings(&rules.render)
    }

    fn reveals(_: &Grants) -> bool {
        false
    }

    fn effect(_: &Call) -> Effect {
        Effect::Computes
    }

    fn validate(
        Call::Render {
            renderer,
            input,
            options,
        }: Call,
    ) -> Result<Request, Error> {
        json::check_size(&input)?;
        let input = json::parse(input.as_bytes())
            .map_err(|error| Error::invalid(format!("the input: {error}")))?;
        Ok(Request {
            renderer,
            input,
            options,
        })
    }

    fn authorize(request: &Request, invocation: &Invocation) -> Result<(), Error> {
        rules::permit(&invocation.policy()?, &request.renderer)?;
        let caller = &invocation.session()?.plugin;
        Ok(rules::permit_across_tenants(caller, &request.renderer)?)
    }

    async fn perform(
        request: Request,
        (): (),
        invocation: &mut Invocation,
    ) -> Result<Reply, Error> {
        let Request {
            renderer,
            input,
            options,
        } = request;
        let session = invocation.session_mut()?;
        let filled = input::filled(&input, &options.fill, &session.handles)?;
        let sources = input::sources_of_output(&options.fill, &session.handles)?;
        let rendering = session.services.renderers.render(&renderer, filled);
        let cause = match tokio::time::timeout(LONGEST_RENDER, rendering).await {
            Ok(Ok((format, output))) => {
                let data = session.handles.keep(output, sources)?;
                return Ok(Reply::json(&Rendered { format, data }));
            }
            Ok(Err(RenderFailure::Refused { error, config })) => {
                format!(
                    "gave {} at {:?}",
                    error.code,
                    input::shown_part(&error.path, &input, &config)
                )
            }
            Ok(Err(RenderFailure::Broke(cause))) => cause.to_owned(),
            Err(_) => "exceeded its time limit".to_owned(),
        };
        Err(Error::RenderFailed { renderer, cause })
    }

    async fn dry_run(
        _: Request,
        _: (),
        _: &mut Invocation,
        _: Arc<Preview>,
    ) -> Result<Reply, Error> {
        Err(no_dry_run())
    }

    /// Hidden values are filled in later, but the plugin may have put a token of its own into the
    /// input.
    fn mask(call: &Call) -> Entry {
        Entry::call(call, Exposure::StoresOwnValue)
    }

    fn summary(Call::Render { renderer, .. }: &Call) -> Summary {
        Summary {
            operation: "render".into(),
            target: renderer.clone(),
        }
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self::Render {
            renderer,
            input,
            options,
        } = self;
        write!(
            f,
            "render {renderer} {} {input}",
            serde_json::json!(options)
        )
    }
}
