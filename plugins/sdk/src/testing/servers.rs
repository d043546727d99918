//! Passes `etcd`, `http` and `render` host calls to the functions that the test supplied.
//!
//! Each function runs after the state is released, since it may make host calls of its own.

use super::handles::{fill_input, new_handle, value_of};
use super::state::with_state;
use oarlock_contract::render::{RenderOptions, Rendered};
use oarlock_contract::{Failure, etcd, http};

pub fn etcd_call(
    connection: &etcd::Connection,
    request: &etcd::Request,
) -> Result<etcd::Reply, Failure> {
    let server = with_state(|state| state.etcd.clone()).ok_or_else(not_set_up)?;
    server(connection, request)
}

pub fn http_send(request: &http::Request, body: &[u8]) -> Result<http::Response, Failure> {
    let server = with_state(|state| state.http.clone()).ok_or_else(not_set_up)?;
    let from_handle = request.body.map(value_of).transpose()?;
    let (status, body) = server(request, from_handle.as_deref().unwrap_or(body))?;
    Ok(http::Response {
        status,
        headers: vec![],
        body: new_handle(body),
    })
}

pub fn render(name: &str, input: &str, options: &RenderOptions) -> Result<Rendered, Failure> {
    let mut input =
        serde_json::from_str(input).map_err(|_| Failure::invalid("the input is not JSON"))?;
    fill_input(&mut input, &options.fill)?;
    let renderer = with_state(|state| state.renderer.clone()).ok_or_else(not_set_up)?;
    let output = renderer(name, &input)?;
    Ok(Rendered {
        format: name.into(),
        data: new_handle(output),
    })
}

fn not_set_up() -> Failure {
    Failure::unavailable("the test set up nothing to answer this")
}
