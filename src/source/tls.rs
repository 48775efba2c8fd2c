//! Whom to trust: on the web, whom rustls does; for PostgreSQL, whom Node and libpq do.

use crate::model::Tls;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, WantsVerifier,
};
use std::sync::Arc;
use x509_parser::prelude::{ASN1Time, X509Certificate, X509Version};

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

fn parse<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>> {
    Ok(x509_parser::parse_x509_certificate(der).map_err(|_| CertificateError::BadEncoding)?.1)
}

impl Verifier {
    fn check_signer(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<()> {
        let certificate = parse(der)?;
        let is_given = self.authorities.iter().any(|authority| authority == der)
            && certificate.subject() == certificate.issuer();
        if !is_given && certificate.version() != X509Version::V1 {
            return verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(der)?,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            );
        }
        let is_current = |certificate: &X509Certificate| {
            ASN1Time::from_timestamp(now.as_secs() as i64)
                .is_ok_and(|now| certificate.validity().is_valid_at(now))
        };
        if !is_current(&certificate) {
            return Err(CertificateError::Expired.into());
        }
        let has_signed = |authority: X509Certificate| {
            let may_sign = authority.is_ca() || authority.version() == X509Version::V1;
            may_sign
                && is_current(&authority)
                && authority.subject() == certificate.issuer()
                && certificate.verify_signature(Some(authority.public_key())).is_ok()
        };
        if is_given || self.authorities.iter().flat_map(parse).any(has_signed) {
            return Ok(());
        }
        Err(CertificateError::UnknownIssuer.into())
    }
}

fn check_name(der: &CertificateDer, host: &ServerName) -> Result<()> {
    let certificate = parse(der)?;
    let (ServerName::DnsName(name), Ok(None)) = (host, certificate.subject_alternative_name())
    else {
        return verify_server_name(&ParsedCertificate::try_from(der)?, host);
    };
    let mut common_names = certificate.subject().iter_common_name().flat_map(|name| name.as_str());
    if common_names.any(|common| common.eq_ignore_ascii_case(name.as_ref())) {
        return Ok(());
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
        let key = &certificate.public_key().subject_public_key.data;
        let of_scheme =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        if of_scheme
            .flat_map(|(_, algorithms)| algorithms.iter())
            .any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok())
        {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid> {
        verify_tls13_signature_with_raw_key(
            message,
            &parse(der)?.public_key().raw.into(),
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
