//! Tests with real pods that need the one-node cluster to themselves, with no CRD in it.

mod manual;
mod upgrade;
