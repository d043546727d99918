//! The WIT functions of `secrets`.

use super::{Call, Operation, Secrets};
use crate::capability::definition::Bindings;
use crate::capability::wire::{Answer, answer, bindings, parse};
use oarlock::plugin::secrets as wit;
use oarlock_contract::secrets::Handle;
use oarlock_sandbox::Instance;
use wasmtime::component::{HasSelf, Linker};

bindings!("import oarlock:plugin/secrets@0.1.1;");

impl Bindings for Secrets {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

impl wit::Host for Instance {
    async fn read(&mut self, namespace: String, name: String, key: String) -> Answer<u32> {
        let bytes = namespace.len() + name.len() + key.len();
        let operation = Operation::Read {
            namespace,
            name,
            key,
        };
        answer::<Secrets, _>(self, bytes, Ok(Call::Secrets(operation))).await
    }

    async fn read_with(
        &mut self,
        namespace: String,
        name: String,
        key: String,
        options: String,
    ) -> Answer<u32> {
        let bytes = namespace.len() + name.len() + key.len() + options.len();
        let operation = parse(&options).map(|options| Operation::ReadWith {
            namespace,
            name,
            key,
            options,
        });
        answer::<Secrets, _>(self, bytes, operation.map(Call::Secrets)).await
    }

    async fn from_bytes(&mut self, bytes: Vec<u8>) -> Answer<u32> {
        answer::<Secrets, _>(
            self,
            bytes.len(),
            Ok(Call::Secrets(Operation::FromBytes(bytes))),
        )
        .await
    }

    async fn length(&mut self, value: u32) -> Answer<u64> {
        let operation = Operation::Length(Handle(value));
        answer::<Secrets, _>(self, 0, Ok(Call::Secrets(operation))).await
    }

    async fn json_field(&mut self, value: u32, pointer: String, options: String) -> Answer<u32> {
        let bytes = pointer.len() + options.len();
        let operation = parse(&options).map(|options| Operation::JsonField {
            value: Handle(value),
            pointer,
            options,
        });
        answer::<Secrets, _>(self, bytes, operation.map(Call::Secrets)).await
    }

    async fn base64_decode(&mut self, value: u32) -> Answer<u32> {
        let operation = Operation::Base64Decode(Handle(value));
        answer::<Secrets, _>(self, 0, Ok(Call::Secrets(operation))).await
    }

    async fn reveal(&mut self, value: u32) -> Answer<Vec<u8>> {
        let operation = Operation::Reveal(Handle(value));
        answer::<Secrets, _>(self, 0, Ok(Call::Secrets(operation))).await
    }

    async fn fingerprint(
        &mut self,
        namespace: String,
        name: String,
        options: String,
    ) -> Answer<String> {
        let bytes = namespace.len() + name.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Fingerprint {
            namespace,
            name,
            options,
        });
        answer::<Secrets, _>(self, bytes, operation.map(Call::Secrets)).await
    }

    async fn keys(&mut self, value: u32, pointer: String, options: String) -> Answer<Vec<String>> {
        let bytes = pointer.len() + options.len();
        let operation = parse(&options).map(|options| Operation::Keys {
            value: Handle(value),
            pointer,
            options,
        });
        answer::<Secrets, _>(self, bytes, operation.map(Call::Secrets)).await
    }

    async fn join(&mut self, request: String) -> Answer<u32> {
        let operation = parse(&request).map(Operation::Join);
        answer::<Secrets, _>(self, request.len(), operation.map(Call::Secrets)).await
    }

    async fn digest(&mut self, value: u32, options: String) -> Answer<u32> {
        let operation = parse(&options).map(|options| Operation::Digest {
            value: Handle(value),
            options,
        });
        answer::<Secrets, _>(self, options.len(), operation.map(Call::Secrets)).await
    }

    async fn hmac(&mut self, key: u32, message: u32, options: String) -> Answer<u32> {
        let operation = parse(&options).map(|options| Operation::Hmac {
            key: Handle(key),
            message: Handle(message),
            options,
        });
        answer::<Secrets, _>(self, options.len(), operation.map(Call::Secrets)).await
    }

    async fn sign(&mut self, key: u32, message: u32, options: String) -> Answer<u32> {
        let operation = parse(&options).map(|options| Operation::Sign {
            key: Handle(key),
            message: Handle(message),
            options,
        });
        answer::<Secrets, _>(self, options.len(), operation.map(Call::Secrets)).await
    }
}
