//! How far a connection to a database is protected.

use std::path::PathBuf;
use std::str::FromStr;

/// MySQL's names for the modes, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub enum TlsMode {
    /// No TLS
    Disabled,
    /// Encrypted if the server can be.
    #[default]
    Preferred,
    /// TLS, with any certificate
    Required,
    /// The server's certificate is signed by a trusted authority.
    VerifyCa,
    /// And it names the host.
    VerifyIdentity,
}

impl FromStr for TlsMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<TlsMode, &'static str> {
        Ok(match key(text).as_str() {
            "disable" | "disabled" => TlsMode::Disabled,
            "allow" | "prefer" | "preferred" => TlsMode::Preferred,
            "require" | "required" | "trust" => TlsMode::Required,
            "verifyca" => TlsMode::VerifyCa,
            "verifyfull" | "verifyidentity" => TlsMode::VerifyIdentity,
            _ => {
                return Err(
                    "give disable, prefer, require, verify-ca or verify-full, or MySQL's name for one",
                );
            }
        })
    }
}

/// How a connection is protected.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// What is demanded of the server.
    pub mode: TlsMode,
    /// The certificates to trust.
    pub ca_file: Option<PathBuf>,
}

impl Tls {
    /// Whoever names an authority wants it checked.
    pub fn new(mode: TlsMode, ca_file: Option<PathBuf>) -> Tls {
        let verifies = ca_file.is_some() && mode != TlsMode::Disabled;
        Tls { mode: if verifies { mode.max(TlsMode::VerifyCa) } else { mode }, ca_file }
    }
}

/// The name of an option or of its value, in one spelling.
pub fn key(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['_', '-'], "")
}
