/// Why a request is not taken.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The status of the answer.
    pub status: u16,
    /// The name of its kind, such as `INVALID_IMPORT_TOKEN`.
    pub code: String,
    /// Why, in words. It may quote a record.
    pub reason: String,
}

impl Refusal {
    /// A refusal of any kind.
    pub fn new(status: u16, code: &str, reason: impl ToString) -> Refusal {
        Refusal { status, code: code.to_owned(), reason: reason.to_string() }
    }

    /// A 413, where `what` says which limit was passed.
    pub fn too_large(what: &str) -> Refusal {
        Refusal::new(413, "TOO_LARGE", format!("{what}; send smaller batches"))
    }

    /// A 503, on which SDKs keep their records.
    pub fn overloaded() -> Refusal {
        Refusal::new(503, "UNAVAILABLE", "nothing was stored; send it again later")
    }
}
