//! The certificate authority of one network.

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PublicKeyData,
};

use crate::names::{digest, slug};
use crate::{Error, Result};

/// How the common name of every authority starts.
const AUTHORITY: &str = "halk authority ";

/// Signs nodes' certificates.
///
/// Certificates carry no end date in practice: field devices boot with wrong clocks, and a network that
/// stops on an anniversary is not unattended. A node is shut out by removing its identity from its peers.
pub(crate) struct Authority {
    key: KeyPair,
}

/// What one node proves itself with.
pub(crate) struct Credentials {
    /// The certificate's common name. It changes with the key, so a new certificate never passes for an old one.
    pub identity: String,
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn generate() -> Result<Self> {
        Ok(Self { key: KeyPair::generate().map_err(failed)? })
    }

    pub fn from_key(pem: &str) -> Result<Self, rcgen::Error> {
        Ok(Self { key: KeyPair::from_pem(pem)? })
    }

    pub fn key(&self) -> String {
        self.key.serialize_pem()
    }

    pub fn certificate(&self) -> Result<String> {
        Ok(self.parameters().self_signed(&self.key).map_err(failed)?.pem())
    }

    /// A new key and certificate for the node that is dialled at `host`.
    pub fn issue(&self, node: &str, host: &str) -> Result<Credentials> {
        let key = KeyPair::generate().map_err(failed)?;
        // Zenoh's dialler trusts public authorities too. None of them signs a common name that is not a host.
        let identity = identity_start(node) + &fingerprint(&key);
        let mut parameters = CertificateParams::new([host.to_owned()]).map_err(failed)?;
        parameters.distinguished_name = common_name(&identity);
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        parameters.use_authority_key_identifier_extension = true;
        let certificate =
            parameters.signed_by(&key, &Issuer::new(self.parameters(), &self.key)).map_err(failed)?;
        Ok(Credentials { identity, certificate: certificate.pem(), key: key.serialize_pem() })
    }

    /// Whether a certificate in PEM was issued by `halk deploy`, and to some other node than this one.
    pub fn issued_to_another(certificate: &str, node: &str) -> bool {
        let chain = pem::parse_many(certificate).unwrap_or_default();
        // DER holds names as plain text.
        let names =
            |start: &str| chain.iter().any(|der| String::from_utf8_lossy(der.contents()).contains(start));
        names(AUTHORITY) && !names(&identity_start(node))
    }

    fn parameters(&self) -> CertificateParams {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name = common_name(&format!("{AUTHORITY}{}", fingerprint(&self.key)));
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        parameters
    }
}

fn identity_start(node: &str) -> String {
    format!("halk {} ", slug(node))
}

fn fingerprint(key: &KeyPair) -> String {
    format!("{:016x}", digest(key.der_bytes().iter().copied()))
}

fn common_name(name: &str) -> DistinguishedName {
    let mut subject = DistinguishedName::new();
    subject.push(DnType::CommonName, name);
    subject
}

fn failed(cause: rcgen::Error) -> Error {
    Error::Failed(format!("cannot make a certificate: {cause}"))
}
