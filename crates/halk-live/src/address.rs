//! A host and a port.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `host:port`, checked so that it cannot carry options into a Zenoh endpoint.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn loopback(port: u16) -> Self {
        Self { host: Ipv4Addr::LOCALHOST.to_string(), port }
    }

    /// Reads `host:port`, or a bare host if there is a usual port.
    pub fn parse(text: &str, usual_port: Option<u16>) -> Result<Self, String> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<IpAddr>().is_err() && !text.ends_with(']') => {
                (host, port.parse().ok())
            }
            _ => (text, usual_port),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let named = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        match port {
            Some(port) if named || host.parse::<IpAddr>().is_ok() => {
                Ok(Self { host: host.to_ascii_lowercase(), port })
            }
            _ => Err(format!("{text:?} is not a host and a port, such as 10.0.0.2:7447")),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, None)
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(out, "[{host}]:{port}") } else { write!(out, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn addresses_are_read_strictly() {
        let read =
            |text| Address::parse(text, Some(1)).map(|address| (address.to_string(), address.is_loopback()));
        assert_eq!(read("[::1]:80"), Ok(("[::1]:80".into(), true)));
        assert_eq!(read("fd00::2"), Ok(("[fd00::2]:1".into(), false)));
        assert_eq!(read("LocalHost"), Ok(("localhost:1".into(), true)));
        assert_eq!(read("127.0.0.1.example:5"), Ok(("127.0.0.1.example:5".into(), false)));
        assert_eq!(read("0.0.0.0:5"), Ok(("0.0.0.0:5".into(), false)));
        for wrong in ["", "a:b", "a:70000", "tcp/a:1", "a:1#enable_mtls=false", "a#x:1"] {
            assert!(read(wrong).is_err(), "{wrong}");
        }
    }
}
