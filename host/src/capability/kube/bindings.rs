//! The WIT functions of `kube`.

use super::Kube;
use super::call::{Call, Operation};
use crate::capability::definition::Bindings;
use crate::capability::error::Error;
use crate::capability::wire::{Answer, FromReply, answer, bindings, parse};
use oarlock::plugin::kube as wit;
use oarlock_contract::kube::{Collection, Event};
use oarlock_sandbox::Instance;
use oarlock_text::{clip, json, plain};
use wasmtime::component::{HasSelf, Linker};

bindings!("import oarlock:plugin/kube@0.1.1;");

impl Bindings for Kube {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

/// The API server takes no more.
const LARGEST_BODY: usize = 3 << 20;

impl wit::Host for Instance {
    async fn get(&mut self, of: wit::Collection, name: String, options: String) -> Answer<String> {
        let bytes = name.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Get { name, options });
        operate(self, of, bytes, operation).await
    }

    async fn list(&mut self, of: wit::Collection, options: String) -> Answer<Vec<String>> {
        let operation = parse(&options).map(|options| Operation::List { options });
        operate(self, of, options.len(), operation).await
    }

    async fn create(
        &mut self,
        of: wit::Collection,
        body: String,
        options: String,
    ) -> Answer<String> {
        let bytes = body.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Create { body, options });
        operate(self, of, bytes, operation).await
    }

    async fn apply(
        &mut self,
        of: wit::Collection,
        name: String,
        body: String,
        options: String,
    ) -> Answer<String> {
        let bytes = name.len() + body.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Apply {
            name,
            body,
            options,
        });
        operate(self, of, bytes, operation).await
    }

    async fn patch(
        &mut self,
        of: wit::Collection,
        name: String,
        body: String,
        options: String,
    ) -> Answer<String> {
        let bytes = name.len() + body.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Patch {
            name,
            body,
            options,
        });
        operate(self, of, bytes, operation).await
    }

    async fn delete(&mut self, of: wit::Collection, name: String, options: String) -> Answer<()> {
        let bytes = name.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Delete { name, options });
        operate(self, of, bytes, operation).await
    }

    async fn finalize(&mut self, of: wit::Collection, name: String, change: String) -> Answer<()> {
        let bytes = name.len() + change.len();
        let operation = parse(&change).map(|change| Operation::Finalize { name, change });
        operate(self, of, bytes, operation).await
    }

    async fn record_event(&mut self, event: String) -> Answer<()> {
        let call = parse(&event).map(plain_event).map(Call::Event);
        answer::<Kube, _>(self, event.len(), call).await
    }

    async fn update(
        &mut self,
        of: wit::Collection,
        name: String,
        body: String,
        options: String,
    ) -> Answer<String> {
        let bytes = name.len() + body.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Update {
            name,
            body,
            options,
        });
        operate(self, of, bytes, operation).await
    }

    async fn evict(&mut self, of: wit::Collection, name: String, options: String) -> Answer<()> {
        let bytes = name.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Evict { name, options });
        operate(self, of, bytes, operation).await
    }

    async fn request_token(
        &mut self,
        of: wit::Collection,
        name: String,
        request: String,
    ) -> Answer<String> {
        let bytes = name.len() + request.len();
        let operation = parse(&request).map(|options| Operation::RequestToken { name, options });
        operate(self, of, bytes, operation).await
    }

    async fn discover(&mut self, query: String) -> Answer<String> {
        let call = parse(&query).map(Call::Discover);
        answer::<Kube, _>(self, query.len(), call).await
    }
}

async fn operate<T: FromReply>(
    instance: &mut Instance,
    of: wit::Collection,
    operation_bytes: usize,
    operation: Result<Operation, Error>,
) -> Answer<T> {
    let wit::Collection {
        api_version,
        plural,
        namespace,
    } = of;
    let bytes = operation_bytes
        + api_version.len()
        + plural.len()
        + namespace.as_ref().map_or(0, String::len);
    let collection = Collection {
        api_version,
        plural,
        namespace,
    };
    let call = operation.and_then(within_limits).map(|request| Call::Kube {
        collection,
        request,
    });
    answer::<Kube, _>(instance, bytes, call).await
}

/// Checked before the dispatcher, which parses a body to mask it.
fn within_limits(mut operation: Operation) -> Result<Operation, Error> {
    if let Some(body) = operation.body_mut() {
        if body.len() > LARGEST_BODY {
            return Err(Error::too_large(format!(
                "the body is larger than {} MiB",
                LARGEST_BODY >> 20
            )));
        }
        json::check_size(body)?;
    }
    Ok(operation)
}

fn plain_event(event: Event) -> Event {
    Event {
        reason: plain(clip(&event.reason, 1024)),
        message: plain(clip(&event.message, 4096)),
        ..event
    }
}
