//! A tunnel through an HTTP proxy.

use super::{Login, Refusal};
use crate::net::socket::Stream;
use crate::net::{Address, USER_AGENT};
use bytes::Bytes;
use http::{Request, StatusCode, header};
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use std::io;
use tokio_util::task::AbortOnDropHandle;

pub async fn tunnel(stream: Stream, server: &Address, login: Option<&Login>) -> io::Result<Stream> {
    let mut request = Request::connect(server.to_string())
        .header(header::HOST, server.to_string())
        .header(header::USER_AGENT, USER_AGENT);
    if let Some(login) = login {
        request = request.header(header::PROXY_AUTHORIZATION, login.header());
    }
    let request = request.body(Empty::<Bytes>::new());
    let request = request.map_err(io::Error::other)?;

    // Not every proxy ignores the case of a header's name.
    let (mut sender, connection) = http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(failure)?;
    let _until_upgraded = AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()));
    let response = sender.send_request(request).await.map_err(failure)?;
    let refusal = match response.status() {
        StatusCode::OK => {
            let upgraded = hyper::upgrade::on(response).await.map_err(failure)?;
            return Ok(Box::new(TokioIo::new(upgraded)));
        }
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => Refusal::Login,
        status => Refusal::Server {
            server: server.clone(),
            answer: status.to_string(),
        },
    };
    Err(refusal.into())
}

fn failure(error: hyper::Error) -> io::Error {
    if error.is_parse() {
        Refusal::Protocol("HTTP").into()
    } else {
        io::Error::other(error)
    }
}
