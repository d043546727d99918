//! The WIT functions of `pki`.

use super::{Call, Operation, Pki};
use crate::capability::definition::Bindings;
use crate::capability::wire::{Answer, answer, bindings, parse};
use oarlock::plugin::pki as wit;
use oarlock_contract::secrets::{Handle, Identity};
use oarlock_sandbox::Instance;
use wasmtime::component::{HasSelf, Linker};

bindings!("import oarlock:plugin/pki@0.1.1;");

impl Bindings for Pki {
    fn link(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, HasSelf<Instance>>(linker, |instance| instance)
    }
}

impl wit::Host for Instance {
    async fn generate_key(&mut self, request: String) -> Answer<u32> {
        let operation = parse(&request).map(Operation::GenerateKey);
        answer::<Pki, _>(self, request.len(), operation.map(Call::Pki)).await
    }

    async fn self_sign(&mut self, key: u32, request: String) -> Answer<u32> {
        let operation = parse(&request).map(|request| Operation::SelfSign {
            key: Handle(key),
            request,
        });
        answer::<Pki, _>(self, request.len(), operation.map(Call::Pki)).await
    }

    async fn issue(
        &mut self,
        key: u32,
        issuer: u32,
        issuer_key: u32,
        request: String,
    ) -> Answer<u32> {
        let issuer = Identity {
            certificate: Handle(issuer),
            key: Handle(issuer_key),
        };
        let operation = parse(&request).map(|request| Operation::Issue {
            key: Handle(key),
            issuer,
            request,
        });
        answer::<Pki, _>(self, request.len(), operation.map(Call::Pki)).await
    }

    async fn certificates(&mut self, value: u32) -> Answer<String> {
        let operation = Operation::Certificates(Handle(value));
        answer::<Pki, _>(self, 0, Ok(Call::Pki(operation))).await
    }

    async fn signing_request(&mut self, value: u32) -> Answer<String> {
        let operation = Operation::SigningRequest(Handle(value));
        answer::<Pki, _>(self, 0, Ok(Call::Pki(operation))).await
    }

    async fn issue_for(
        &mut self,
        signing_request: u32,
        issuer: u32,
        issuer_key: u32,
        request: String,
    ) -> Answer<u32> {
        let issuer = Identity {
            certificate: Handle(issuer),
            key: Handle(issuer_key),
        };
        let operation = parse(&request).map(|request| Operation::IssueFor {
            signing_request: Handle(signing_request),
            issuer,
            request,
        });
        answer::<Pki, _>(self, request.len(), operation.map(Call::Pki)).await
    }

    async fn public_key(&mut self, key: u32) -> Answer<String> {
        let operation = Operation::PublicKey(Handle(key));
        answer::<Pki, _>(self, 0, Ok(Call::Pki(operation))).await
    }
}
