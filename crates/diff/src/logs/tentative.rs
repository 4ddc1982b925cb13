//! Finds out whether the pairs that were made within gaps are those that the keys would give.
//!
//! Among records with one key, equal ones pair first and the rest in order. So early pairs are right
//! if their key is not also left over, and none of their records equals one of another pair.

use foldhash::HashSet;

use super::pairing::Method;

/// The keys and fingerprints of more pairs than this would take too much memory.
const MAX_PAIRS: usize = 3_600_000;

/// Which records of a pair have a fingerprint. It takes the place of the fingerprint's last bits.
const OLD: u64 = 1;
const NEW: u64 = 2;
const BOTH: u64 = OLD | NEW;

/// The pairs that a worker has made.
#[derive(Default)]
pub struct Pairs {
    keys: Vec<u64>,
    fingerprints: Vec<u64>,
}

impl Pairs {
    #[inline]
    pub fn add(&mut self, key: u64, fingerprints: Option<[u64; 2]>) {
        self.keys.push(key);
        match fingerprints.map(|both| both.map(|fingerprint| (fingerprint ^ key) & !BOTH)) {
            Some([old, new]) if old == new => self.fingerprints.push(old | BOTH),
            Some([old, new]) => self.fingerprints.extend([old | OLD, new | NEW]),
            None => {}
        }
    }
}

/// All the pairs so far.
#[derive(Default)]
pub struct Tentative {
    keys: HashSet<u64>,
    fingerprints: Vec<u64>,
    /// Set once a pair may be wrong: the method with which to start again.
    pub retry: Option<Method>,
}

impl Tentative {
    /// Takes all of `pairs`.
    pub fn add(&mut self, pairs: &mut Pairs) {
        if self.keys.len() + self.fingerprints.len() / 2 + pairs.keys.len() > MAX_PAIRS {
            self.retry = Some(Method::Deferred);
            return;
        }
        let expected = self.keys.len() + pairs.keys.len();
        self.keys.extend(pairs.keys.drain(..));
        if self.keys.len() < expected && pairs.fingerprints.is_empty() {
            self.retry.get_or_insert(Method::Tentative { takes_fingerprints: true });
        }
        self.fingerprints.append(&mut pairs.fingerprints);
    }

    /// Notes that a record with this `key` is left over.
    #[inline]
    pub fn meet(&mut self, key: u64) {
        if self.keys.contains(&key) {
            self.retry = Some(Method::Deferred);
        }
    }

    /// Is called after the last pair.
    pub fn finish(&mut self) {
        let mut all = std::mem::take(&mut self.fingerprints);
        all.sort_unstable();
        if all.windows(2).any(|two| matches!(two[0] ^ two[1], OLD | NEW | BOTH)) {
            self.retry = Some(Method::Deferred);
        }
    }
}
