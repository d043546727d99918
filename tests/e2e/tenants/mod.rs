//! TenantPlugins: what confines them, what their policy refuses, and what they cannot do to others.

mod ceilings;
mod confinement;
mod fixture;
mod hooks;
mod modules;
mod neighbours;

use crate::resources::installation::{message, reason};
use crate::support::*;
use fixture::{Estate, Tenant};
