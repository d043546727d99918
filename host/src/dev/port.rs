//! Loopback ports for servers that have yet to start.

use std::io;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

/// A free TCP port. A server takes seconds to listen on it, so the UDP port of the same number is held as a sign to
/// other control planes.
pub struct Port {
    pub number: u16,
    _sign: UdpSocket,
}

impl Port {
    pub fn claim(number: u16) -> io::Result<Self> {
        let sign = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number))?;
        Ok(Self {
            number,
            _sign: sign,
        })
    }

    /// Below the range from which the kernel gives ports to clients, one of which might take it meanwhile.
    pub fn claim_any() -> Option<Self> {
        (0..1000).find_map(|_| {
            let mut random = [0; 2];
            aws_lc_rs::rand::fill(&mut random).ok()?;
            Self::claim(12_000 + u16::from_le_bytes(random) % 20_000).ok()
        })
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
