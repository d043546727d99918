//! The WIT functions of `render`.

use super::{Call, Render};
use crate::capability::definition::Bindings;
use crate::capability::wire::{Answer, answer, bindings, parse};
use oarlock::plugin::render as wit;
use oarlock_sandbox::Instance;
use wasmtime::component::{HasSelf, Linker};

bindings!("import oarlock:plugin/render@0.1.1;");

impl Bindings for Render {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

impl wit::Host for Instance {
    async fn render(&mut self, renderer: String, input: String, options: String) -> Answer<String> {
        let bytes = renderer.len() + input.len() + options.len();
        let call = parse(&options).map(|options| Call::Render {
            renderer,
            input,
            options,
        });
        answer::<Render, _>(self, bytes, call).await
    }
}
