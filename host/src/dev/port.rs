//! Loopback ports for servers that have yet to start.

use std::io;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the range from which the kernel gives ports to clients, one of which might take a port
/// before its server listens.
const RANGE: Range<u16> = 12_000..32_000;
const ATTEMPTS: usize = 1000;

/// A free TCP port. A server takes seconds to listen on it, so the UDP port of the same number is
/// held as a lock against other control planes.
pub struct Port {
    pub number: u16,
    _lock: UdpSocket,
}

impl Port {
    /// Fails if the port is in use or claimed.
    pub fn claim(number: u16) -> io::Result<Self> {
        let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number))?;
        Ok(Self {
            number,
            _lock: lock,
        })
    }

    /// Claims a random port.
    pub fn claim_any() -> Option<Self> {
        (0..ATTEMPTS).find_map(|_| Self::claim(fastrand::u16(RANGE)).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_taken_from_its_claim_on_before_anything_listens() {
        let port = Port::claim_any().unwrap();
        assert_eq!(
            Port::claim(port.number).err().unwrap().kind(),
            io::ErrorKind::AddrInUse
        );
    }
}
