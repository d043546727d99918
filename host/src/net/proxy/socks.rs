//! A tunnel through a SOCKS5 proxy: RFC 1928, and RFC 1929 for the login.
//!
//! Unlike hyper's, it leaves the proxy the choice not to ask for a login that the URL has.

use super::{Login, Refusal};
use crate::net::Address;
use crate::net::socket::Stream;
use std::io;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Host;

const VERSION: u8 = 5;
const LOGIN_VERSION: u8 = 1;
const SUCCESS: u8 = 0;
const CONNECT: u8 = 1;
const RESERVED: u8 = 0;

const WITHOUT_LOGIN: u8 = 0;
const WITH_LOGIN: u8 = 2;

const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

const NOT_SOCKS: Refusal = Refusal::Protocol("SOCKS5");

pub async fn tunnel(
    mut stream: Stream,
    server: &Address,
    login: Option<&Login>,
) -> io::Result<Stream> {
    greet(&mut stream, login).await?;

    let mut request = vec![VERSION, CONNECT, RESERVED];
    match &server.host {
        Host::Ipv4(ip) => request.extend([&[IPV4], &ip.octets()[..]].concat()),
        Host::Ipv6(ip) => request.extend([&[IPV6], &ip.octets()[..]].concat()),
        Host::Domain(name) => {
            request.push(NAME);
            request.extend(with_length(name.as_bytes())?);
        }
    }
    request.extend(server.port.to_be_bytes());
    let [_version, outcome, _reserved, address_type] = exchange(&mut stream, &request).await?;
    if outcome != SUCCESS {
        let refusal = Refusal::Server {
            server: server.clone(),
            answer: format!("\"{}\"", describe(outcome)),
        };
        return Err(refusal.into());
    }

    // The reply ends with the proxy's own address and port.
    let address_length = match address_type {
        IPV4 => 4,
        IPV6 => 16,
        NAME => stream.read_u8().await?.into(),
        _ => return Err(NOT_SOCKS.into()),
    };
    let mut unused = vec![0; address_length + size_of::<u16>()];
    stream.read_exact(&mut unused).await?;
    Ok(stream)
}

async fn greet(stream: &mut Stream, login: Option<&Login>) -> io::Result<()> {
    let methods: &[u8] = match login {
        Some(_) => &[WITHOUT_LOGIN, WITH_LOGIN],
        None => &[WITHOUT_LOGIN],
    };
    let greeting = [vec![VERSION], with_length(methods)?].concat();
    let login = match (exchange(stream, &greeting).await?, login) {
        ([VERSION, WITHOUT_LOGIN], _) => return Ok(()),
        ([VERSION, WITH_LOGIN], Some(login)) => login,
        ([VERSION, _], _) => return Err(Refusal::Login.into()),
        _ => return Err(NOT_SOCKS.into()),
    };
    let mut request = vec![LOGIN_VERSION];
    request.extend(with_length(&login.user)?);
    request.extend(with_length(&login.password)?);
    match exchange(stream, &request).await? {
        [_version, SUCCESS] => Ok(()),
        _ => Err(Refusal::Login.into()),
    }
}

async fn exchange<const N: usize>(stream: &mut Stream, request: &[u8]) -> io::Result<[u8; N]> {
    stream.write_all(request).await?;
    let mut reply = [0; N];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}

fn with_length(bytes: &[u8]) -> Result<Vec<u8>, Refusal> {
    let length = u8::try_from(bytes.len()).map_err(|_| Refusal::TooLong)?;
    Ok([&[length], bytes].concat())
}

fn describe(outcome: u8) -> &'static str {
    match outcome {
        2 => "not allowed",
        3 => "network unreachable",
        4 => "host unreachable",
        5 => "connection refused",
        6 => "timed out",
        7 | 8 => "not supported",
        _ => "general failure",
    }
}
