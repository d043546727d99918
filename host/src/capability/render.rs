//! The `render` interface.

use super::Session;
use crate::effect::{Reply, check_json, clip};
use crate::policy::{self, Origin, Policy};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::render::{RenderError, RenderOptions, Rendered};
use oarlock_contract::{Failure, reason};
use serde_json::Value;
use std::time::Duration;

/// Well within a caller's default timeout, so that it can report a renderer that hangs or gets no processor.
const LONGEST_RENDER: Duration = Duration::from_secs(20);

/// The renderers that are loaded.
#[async_trait::async_trait]
pub trait Renderers: Send + Sync {
    /// The renderer's format, and its output.
    async fn render(&self, renderer: &str, input: String) -> Result<(String, Vec<u8>), RenderFailure>;
}

pub enum RenderFailure {
    /// Said by the host, with no text of the renderer's.
    Broke(&'static str),
    /// Said by the renderer, which has seen the keys.
    Refused(RenderError),
}

pub async fn perform(
    session: &mut Session,
    policy: &Policy,
    renderer: &str,
    input: &str,
    options: &RenderOptions,
) -> Result<Reply, Failure> {
    policy.permit_render(renderer)?;
    check_json(input)?;
    let input =
        policy::json::parse(input.as_bytes()).map_err(|error| Failure::invalid(format!("the input: {error}")))?;
    let (mut filled, mut size) = (input.clone(), 0);
    for fill in &options.fill {
        let bytes = &session.handles.get(fill.handle)?.bytes;
        size += bytes.len();
        if size > super::net::LARGEST_REPLY {
            return Err(Failure::new(reason::TOO_LARGE, "the values for one input have more than 8 MiB"));
        }
        let text = if fill.base64 { Ok(BASE64_STANDARD.encode(bytes)) } else { String::from_utf8(bytes.to_vec()) };
        let pointer = clip(&fill.pointer, 256);
        let place = filled
            .pointer_mut(&fill.pointer)
            .ok_or_else(|| Failure::invalid(format!("the input has nothing at {pointer}")))?;
        *place = text
            .map_err(|_| Failure::invalid(format!("the value for {pointer} is not text: fill it in as base64")))?
            .into();
    }
    let rendering =
        tokio::time::timeout(LONGEST_RENDER, session.services.renderers.render(renderer, filled.to_string()));
    let rendered = rendering.await.unwrap_or(Err(RenderFailure::Broke("exceeded its time limit")));
    let (format, data) = rendered.map_err(|failure| {
        let cause = match failure {
            RenderFailure::Broke(cause) => cause.to_owned(),
            RenderFailure::Refused(error) => format!("gave {} at {:?}", error.code, known_part(&error.path, &input)),
        };
        Failure::new(reason::RENDER_FAILED, format!("the renderer {renderer} {cause}"))
    })?;
    Ok(Reply::json(&Rendered { format, data: session.handles.keep(data, Origin::Rendered)? }))
}

/// The longest start of a path that exists in the controller's own input, so that it carries no text of the renderer's.
fn known_part<'a>(path: &'a str, input: &Value) -> &'a str {
    let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
    ends.map(|end| &path[..end]).take_while(|start| input.pointer(start).is_some()).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_path_is_cut_to_what_the_input_has() {
        let input = serde_json::json!({"files": [{"content": ""}]});
        for (path, known) in
            [("/files/0/content", "/files/0/content"), ("/files/0/MIIEvQ/x", "/files/0"), ("MIIEvQ", "")]
        {
            assert_eq!(known_part(path, &input), known);
        }
    }
}
