//! Chooses a config's renderer, and calls it.

use crate::config::Config;
use crate::input::Draft;
use crate::setback::{Reason, Setback};
use crate::spec::{EtcdadmConfig, Spec};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::render::{self, Rendered};

const ANNOTATION: &str = "oarlock.dev/renderer";

pub fn choose<'a>(
    config: &'a EtcdadmConfig,
    spec: &Spec,
    settings: &'a Config,
) -> Result<&'a str, Setback> {
    let usual = settings.renderer_for(spec.format);
    match config.metadata.annotation(ANNOTATION).filter(|name| *name != usual) {
        None => spec.check_for_format().map(|()| usual),
        // It makes something other than `spec.format`, so only it knows what it requires.
        Some(name) if settings.all_renderers().contains(name) => Ok(name),
        Some(name) => Err(Reason::RendererNotGranted.because(format!(
            "The annotation {ANNOTATION} names the renderer \"{name:.63}\": add it to the Plugin's extraRenderers and \
             grants, or choose one of {}",
            Vec::from_iter(settings.all_renderers()).join(", ")
        ))),
    }
}

pub fn render(renderer: &str, draft: Draft, budget: u64) -> Result<Rendered, Setback> {
    let rendered =
        render::render(renderer, &draft.input, draft.fill).map_err(|error| {
            match error.reason() {
                Some(reason::DENIED) => Reason::RendererNotGranted.because(format!(
                    "The Plugin's grants do not allow the renderer {renderer}"
                )),
                // The host words these itself, and passes on no text of the renderer's.
                Some(reason::RENDER_FAILED | reason::INVALID | reason::TOO_LARGE) => {
                    Reason::RenderFailed.because(format!("Cannot render: {error}"))
                }
                _ => error.into(),
            }
        })?;
    match rendered.data.length()? {
        0 => Err(Reason::RenderFailed.because(format!("Cannot render: the renderer {renderer} gave no output"))),
        size if size > budget => Err(Reason::DataTooLarge.because(format!(
            "The renderer {renderer} made {size} bytes, and maxDataBytes is {budget}: shorten the spec, have the \
             renderer compress its output, or raise the budget"
        ))),
        _ => Ok(rendered),
    }
}
