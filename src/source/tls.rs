//! Whom to trust: on the web, whom rustls does; for PostgreSQL, whom Node and libpq do.

use crate::model::Tls;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, WantsVerifier,
};
use std::sync::Arc;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

type Result<T> = std::result::Result<T, Error>;

fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    #[expect(
        deprecated,
        reason = "the MySQL driver uses ring too, and the other provider needs CMake on some systems"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()
}

/// The system's authorities, and those that Node is told to add.
pub fn usual_authorities() -> Vec<CertificateDer<'static>> {
    let mut authorities = rustls_native_certs::load_native_certs().certs;
    let extra = std::env::var_os("NODE_EXTRA_CA_CERTS")
        .and_then(|path| CertificateDer::pem_file_iter(path).ok());
    authorities.extend(extra.into_iter().flatten().flatten());
    authorities.retain(|authority| RootCertStore::empty().add(authority.clone()).is_ok());
    authorities
}

/// These, and Mozilla's list, which Node has built in too: Zhin's images have no other.
fn with_public_roots(authorities: &[CertificateDer<'static>]) -> RootCertStore {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    roots.add_parsable_certificates(authorities.iter().cloned());
    roots
}

pub fn for_the_web(authorities: &[CertificateDer<'static>]) -> Result<ClientConfig> {
    Ok(builder()?.with_root_certificates(with_public_roots(authorities)).with_no_client_auth())
}

/// With no authority of the user's, the usual ones are trusted.
pub fn for_postgres(
    check: Tls,
    given: Option<Vec<CertificateDer<'static>>>,
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
    let builder = builder()?;
    let algorithms = builder.crypto_provider().signature_verification_algorithms;
    let mut roots = RootCertStore::empty();
    let mut authorities = Vec::new();
    if let Some(given) = given {
        roots.add_parsable_certificates(given.iter().cloned());
        authorities = given;
    } else if check.checks_signer() {
        authorities = usual_authorities();
        roots = with_public_roots(&authorities);
    }
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier {
        check,
        authorities,
        roots,
        algorithms,
    })))
}

/// rustls by itself refuses three things that OpenSSL takes, and that database manuals teach: a
/// certificate of version 1, one that is its own authority, and one with its host only as the common name.
#[derive(Debug)]
struct Verifier {
    check: Tls,
    authorities: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parse(der: &CertificateDer) -> Result<Certificate> {
    Ok(Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?)
}

fn encode(part: &impl Encode) -> Result<Vec<u8>> {
    Ok(part.to_der().map_err(|_| CertificateError::BadEncoding)?)
}

fn is_current(certificate: &Certificate, now: UnixTime) -> bool {
    let validity = certificate.tbs_certificate.validity;
    let [from, until] =
        [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
    (from..=until).contains(&now.as_secs())
}

fn may_sign(authority: &Certificate) -> bool {
    let fields = &authority.tbs_certificate;
    fields.version == Version::V1
        || matches!(fields.get(), Ok(Some((_, BasicConstraints { ca: true, .. }))))
}

fn has_signed(
    signer: &Certificate,
    message: &[u8],
    signature: &[u8],
    algorithms: &[&dyn SignatureVerificationAlgorithm],
) -> bool {
    let key = signer.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
    algorithms.iter().any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
}

impl Verifier {
    fn check_signer(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<()> {
        let certificate = parse(der)?;
        let fields = &certificate.tbs_certificate;
        let is_given = self.authorities.iter().any(|authority| authority == der)
            && fields.subject == fields.issuer;
        if !is_given && fields.version != Version::V1 {
            return verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(der)?,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            );
        }
        if !is_current(&certificate, now) {
            return Err(CertificateError::Expired.into());
        }
        let signed = encode(fields)?;
        let is_issuer = |authority: Certificate| {
            may_sign(&authority)
                && is_current(&authority, now)
                && authority.tbs_certificate.subject == fields.issuer
                && has_signed(
                    &authority,
                    &signed,
                    certificate.signature.raw_bytes(),
                    self.algorithms.all,
                )
        };
        if is_given || self.authorities.iter().flat_map(parse).any(is_issuer) {
            return Ok(());
        }
        Err(CertificateError::UnknownIssuer.into())
    }
}

fn check_name(der: &CertificateDer, host: &ServerName) -> Result<()> {
    let fields = parse(der)?.tbs_certificate;
    let (ServerName::DnsName(name), Ok(None)) = (host, fields.get::<SubjectAltName>()) else {
        return verify_server_name(&ParsedCertificate::try_from(der)?, host);
    };
    for part in fields.subject.0.iter().flat_map(|parts| parts.0.iter()) {
        if part.oid == COMMON_NAME
            && part.value.value().eq_ignore_ascii_case(name.as_ref().as_bytes())
        {
            return Ok(());
        }
    }
    Err(CertificateError::NotValidForName.into())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified> {
        if self.check.checks_signer() {
            self.check_signer(der, intermediates, now)?;
        }
        if self.check == Tls::Verify {
            check_name(der, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid> {
        let certificate = parse(der)?;
        for (scheme, algorithms) in self.algorithms.mapping {
            if *scheme == signed.scheme
                && has_signed(&certificate, message, signed.signature(), algorithms)
            {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid> {
        let key = encode(&parse(der)?.tbs_certificate.subject_public_key_info)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
