//! The WIT functions of `etcd`.

use super::{Call, Etcd};
use crate::capability::definition::Bindings;
use crate::capability::wire::{Answer, answer, bindings, parse};
use oarlock::plugin::etcd as wit;
use oarlock_sandbox::Instance;
use wasmtime::component::{HasSelf, Linker};

bindings!("import oarlock:plugin/etcd@0.1.1;");

impl Bindings for Etcd {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

impl wit::Host for Instance {
    async fn call(&mut self, connection: String, request: String) -> Answer<String> {
        let bytes = connection.len() + request.len();
        let call = parse(&connection).and_then(|connection| {
            Ok(Call::Etcd {
                connection,
                request: parse(&request)?,
            })
        });
        answer::<Etcd, _>(self, bytes, call).await
    }
}
