//! Finds out whether the pairs that were made within gaps are those that the keys would give.
//!
//! Among records with one key, equal ones pair first and the rest in order. So early pairs are right
//! if their key is not also left over, and none of their records equals one of another pair.
//!
//! Each pair makes *claims*: the hash of its key, and maybe the fingerprints of its records. The last
//! two bits of a claim say which it is. Once they are sorted, claims that clash are neighbours.

use std::io;

use foldhash::HashSet;

use super::pairing::Method;
use super::sorter::{Sorted, Sorter};

const KEY: u64 = 0;
const OLD: u64 = 1;
const NEW: u64 = 2;
const BOTH: u64 = OLD | NEW;

/// So many keys are checked at once, since most attempts that fail show it early.
const FIRST_KEYS: usize = 50_000;

const WITH_FINGERPRINTS: Method = Method::Tentative { takes_fingerprints: true };

/// Adds the claims of one pair.
#[inline]
pub fn claim(key: u64, fingerprints: Option<[u64; 2]>, claims: &mut Vec<u64>) {
    claims.push(key & !BOTH);
    match fingerprints.map(|both| both.map(|fingerprint| (fingerprint ^ key) & !BOTH)) {
        Some([old, new]) if old == new => claims.push(old | BOTH),
        Some([old, new]) => claims.extend([old | OLD, new | NEW]),
        None => {}
    }
}

/// The claims of the first pass, as they come.
#[derive(Default)]
pub struct Claims {
    sorter: Sorter<u64>,
    first_keys: HashSet<u64>,
    /// Set once a pair may be wrong: the method with which to start again.
    pub retry: Option<Method>,
}

impl Claims {
    pub fn add(&mut self, claims: &[u64], method: Method) -> io::Result<()> {
        for &claim in claims {
            let is_first_key = claim & BOTH == KEY && self.first_keys.len() < FIRST_KEYS;
            if is_first_key && !self.first_keys.insert(claim) && method != WITH_FINGERPRINTS {
                self.retry.get_or_insert(WITH_FINGERPRINTS);
            }
            self.sorter.add(claim)?;
        }
        Ok(())
    }

    /// Notes that a record with this `key` is left over.
    #[inline]
    pub fn meet(&mut self, key: u64) {
        if self.first_keys.contains(&(key & !BOTH)) {
            self.retry = Some(Method::Deferred);
        }
    }

    pub fn into_audit(self, method: Method) -> io::Result<Audit> {
        Ok(Audit { sorted: self.sorter.into_sorted()?, last: None, method, retry: None })
    }
}

/// Goes through all the claims in order, beside the keys of the leftovers.
pub struct Audit {
    sorted: Sorted<u64>,
    last: Option<u64>,
    method: Method,
    /// As in [`Claims`].
    pub retry: Option<Method>,
}

impl Audit {
    /// Notes that a record with this `key` is left over. Keys must come in order.
    #[inline]
    pub fn meet(&mut self, key: u64) -> io::Result<()> {
        self.check_up_to(key & !BOTH)?;
        if self.last == Some(key & !BOTH) {
            self.retry = Some(Method::Deferred);
        }
        Ok(())
    }

    #[inline]
    pub fn check_up_to(&mut self, end: u64) -> io::Result<()> {
        while let Some(claim) = self.sorted.next_if(|&claim| claim <= end)? {
            match self.last.replace(claim).map(|last| last ^ claim) {
                Some(0) if self.method != WITH_FINGERPRINTS => {
                    self.retry.get_or_insert(WITH_FINGERPRINTS);
                }
                Some(OLD | NEW | BOTH) => self.retry = Some(Method::Deferred),
                _ => {}
            }
        }
        Ok(())
    }
}
