//! The WIT functions of `http`.

use super::{Call, Http};
use crate::capability::definition::Bindings;
use crate::capability::wire::{Answer, answer, bindings, parse};
use oarlock::plugin::http as wit;
use oarlock_sandbox::Instance;
use wasmtime::component::{HasSelf, Linker};

bindings!("import oarlock:plugin/http@0.1.1;");

impl Bindings for Http {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

impl wit::Host for Instance {
    async fn send(&mut self, request: String, body: Vec<u8>) -> Answer<String> {
        let bytes = request.len() + body.len();
        let call = parse(&request).map(|request| Call::Http { request, body });
        answer::<Http, _>(self, bytes, call).await
    }
}
