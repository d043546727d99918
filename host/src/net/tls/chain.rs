//! Looks for a chain from a server's certificate to a root.

use super::Trust;
use super::certificate::{Algorithms, Certificate};
use super::constraints::Constraints;
use super::names::{self, Name};
use super::refusal::{Fault, Refusal};
use jiff::Timestamp;
use std::cell::Cell;

/// A server can send certificates that form very many chains.
const MOST_SIGNATURE_CHECKS: usize = 100;
/// Or thousands of names, and as many constraints on them.
const MOST_NAME_COMPARISONS: usize = 250_000;

pub struct Search<'a> {
    pub server: Name,
    pub trust: &'a Trust,
    /// What else the server sent, in any order, and of use or not.
    pub intermediates: Vec<Certificate<'a>>,
    pub algorithms: &'static Algorithms,
    pub now: Timestamp,
    pub signature_checks: Cell<usize>,
    pub name_comparisons: Cell<usize>,
}

/// The start of a chain: a certificate, and those that lead from it down to the server's.
struct Link<'a> {
    certificate: &'a Certificate<'a>,
    below: Option<&'a Link<'a>>,
}

impl<'a> Link<'a> {
    fn certificates(&'a self) -> impl Iterator<Item = &'a Certificate<'a>> {
        std::iter::successors(Some(self), |link| link.below).map(|link| link.certificate)
    }
}

impl Search<'_> {
    pub fn verify(&self, leaf: &Certificate) -> Result<(), Refusal> {
        leaf.check(self.now).map_err(|fault| leaf.refuse(fault))?;
        names::check(leaf, &self.server)?;
        let roots = self.trust.roots_named(leaf.fields.subject().as_raw());
        let is_trusted_itself = roots.iter().any(|root| root[..] == *leaf.der);
        if is_trusted_itself {
            return Ok(());
        }
        self.complete(&Link {
            certificate: leaf,
            below: None,
        })
    }

    /// Tries each certificate that has the name of the issuer. If none leads to a root, the
    /// refusal is the first that says more than that.
    fn complete(&self, chain: &Link) -> Result<(), Refusal> {
        let issuer_name = chain.certificate.fields.issuer().as_raw();
        let roots = self.trust.roots_named(issuer_name);
        let roots: Vec<_> = roots
            .into_iter()
            .filter_map(|der| Certificate::parse(der))
            .collect();
        let intermediates = self
            .intermediates
            .iter()
            .filter(|candidate| candidate.fields.subject().as_raw() == issuer_name)
            .filter(|candidate| chain.certificates().all(|used| used.der != candidate.der));

        let at_roots = roots.iter().map(|root| self.admit(root, true, chain));
        let through_intermediates = intermediates.map(|intermediate| {
            self.admit(intermediate, false, chain)?;
            self.complete(&Link {
                certificate: intermediate,
                below: Some(chain),
            })
        });
        let mut refusal = Refusal::UnknownIssuer;
        for outcome in at_roots.chain(through_intermediates) {
            match outcome {
                Ok(()) | Err(Refusal::TooManyCertificates) => return outcome,
                Err(first) if matches!(refusal, Refusal::UnknownIssuer) => refusal = first,
                Err(_) => {}
            }
        }
        Err(refusal)
    }

    /// Whether the issuer has signed the top of the chain, and was allowed to.
    fn admit(&self, issuer: &Certificate, is_root: bool, chain: &Link) -> Result<(), Refusal> {
        self.signature_checks.update(|count| count + 1);
        if self.signature_checks.get() > MOST_SIGNATURE_CHECKS {
            return Err(Refusal::TooManyCertificates);
        }
        let signed = chain.certificate;
        signed
            .check_signed_by(issuer, self.algorithms)
            .map_err(|fault| signed.refuse(fault))?;

        let authorities_below = chain.certificates().count() - 1;
        // With the server's own name, a wildcard cannot reach into what is excluded.
        let mut names = vec![self.server.clone()];
        names.extend(chain.certificates().flat_map(Name::all_in));
        let constraints = issuer
            .check(self.now)
            .and_then(|()| issuer.check_authority(is_root, authorities_below))
            .and_then(|()| Constraints::of(issuer))
            .map_err(|fault| issuer.refuse(fault))?;
        let comparisons = names.len() * constraints.len();
        self.name_comparisons.update(|count| count + comparisons);
        if self.name_comparisons.get() > MOST_NAME_COMPARISONS {
            return Err(Refusal::TooManyCertificates);
        }
        if !names.iter().all(|name| constraints.allow(name)) {
            return Err(issuer.refuse(Fault::NameNotAllowed));
        }
        Ok(())
    }
}
