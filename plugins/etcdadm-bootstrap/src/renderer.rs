//! Chooses a config's renderer, and calls it.

use crate::config::Config;
use crate::input::RenderInput;
use crate::problem::{Problem, Reason};
use crate::spec::{EtcdadmConfig, Spec};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::render::{self, Rendered};

const ANNOTATION: &str = "oarlock.dev/renderer";

pub fn choose<'a>(
    config: &'a EtcdadmConfig,
    spec: &Spec,
    settings: &'a Config,
) -> Result<&'a str, Problem> {
    let usual = settings.renderer_for(spec.format);
    let name = config.metadata.annotation(ANNOTATION).unwrap_or(usual);
    if name == usual {
        spec.check_for_format()?;
        return Ok(usual);
    }
    let renderers = Vec::from_iter(settings.all_renderers());
    if !renderers.contains(&name) {
        return Err(Reason::RendererNotGranted.because(format!(
            "The annotation {ANNOTATION} names the renderer \"{name:.63}\": add it to the Plugin's \
             extraRenderers and grants, or choose one of {}",
            renderers.join(", ")
        )));
    }
    // It makes something other than `spec.format`, so only it knows what it requires.
    Ok(name)
}

pub fn render(
    renderer: &str,
    render_input: RenderInput,
    max_bytes: u64,
) -> Result<Rendered, Problem> {
    let rendered = render::render(renderer, &render_input.input, render_input.fill)
        .map_err(|error| explain_failure(renderer, error))?;
    let size = rendered.data.length()?;
    if size == 0 {
        let message = format!("Cannot render: the renderer {renderer} gave no output");
        return Err(Reason::RenderFailed.because(message));
    }
    if size > max_bytes {
        return Err(Reason::DataTooLarge.because(format!(
            "The renderer {renderer} made {size} bytes, and maxDataBytes is {max_bytes}: shorten \
             the spec, have the renderer compress its output, or raise the budget"
        )));
    }
    Ok(rendered)
}

fn explain_failure(renderer: &str, error: Error) -> Problem {
    match error.reason() {
        Some(reason::DENIED) => {
            let message = format!("The Plugin's grants do not allow the renderer {renderer}");
            Reason::RendererNotGranted.because(message)
        }
        // The host words these itself, and passes on no text of the renderer's.
        Some(reason::RENDER_FAILED | reason::INVALID | reason::TOO_LARGE) => {
            Reason::RenderFailed.because(format!("Cannot render: {error}"))
        }
        _ => error.into(),
    }
}
