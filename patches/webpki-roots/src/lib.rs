//! The MySQL driver trusts this list besides the authority that it is given, and has no setting
//! against that. The bot's driver trusts only the given one, so the list is empty here.

pub const TLS_SERVER_ROOTS: &[rustls_pki_types::TrustAnchor<'static>] = &[];
