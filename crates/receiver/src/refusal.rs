/// Why a request is not taken.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The status of the answer.
    pub status: u16,
    /// The name of its kind, such as `INVALID_IMPORT_TOKEN`.
    pub code: String,
    pub(crate) reason: String,
}

impl Refusal {
    pub(crate) fn new(status: u16, code: &str, reason: impl ToString) -> Refusal {
        Refusal { status, code: code.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn too_large(what: &str) -> Refusal {
        Refusal::new(413, "TOO_LARGE", format!("{what}; send smaller batches"))
    }

    pub(crate) fn overloaded() -> Refusal {
        Refusal::new(503, "UNAVAILABLE", "nothing was stored; send it again later")
    }
}
