//! Estimates how many distinct hashes there are.

use std::hash::{BuildHasherDefault, DefaultHasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyperloglockless::HyperLogLog;
use sareplay_parser::prefetch;
use serde::{Deserialize, Serialize};

/// A HyperLogLog of 2 to the power of its *precision* registers. It is stored as those registers.
/// One is chosen by the top bits of a hash, and holds the highest place of a lowest set bit.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Sketch(HyperLogLog<BuildHasherDefault<DefaultHasher>>);

impl Sketch {
    /// The hasher is never used, since it is given hashes.
    pub fn new(precision: u8) -> Sketch {
        Sketch(HyperLogLog::with_hasher(precision, BuildHasherDefault::new()))
    }

    pub fn insert(&mut self, hash: u64) {
        self.0.insert_hash(hash);
    }

    /// Most hashes change nothing. Those are sifted out first, in a loop with no branch and no
    /// write, so that its reads overlap and the registers stay in other cores' caches.
    pub fn insert_all(&mut self, hashes: &[u64]) {
        let (shift, mut new) = (self.shift(), [0; 16]);
        for batch in hashes.chunks(new.len()) {
            let (registers, mut len) = (self.0.parts().0, 0);
            for &hash in batch {
                new[len] = hash;
                len += usize::from(
                    hash.trailing_zeros() >= registers[(hash >> shift) as usize].into(),
                );
            }
            new[..len].iter().for_each(|&hash| self.insert(hash));
        }
    }

    /// Asks for the registers of `hashes`, which will soon be inserted.
    #[inline]
    pub fn prefetch(&self, hashes: &[u64]) {
        let (registers, shift) = (self.0.parts().0, self.shift());
        hashes.iter().for_each(|hash| prefetch(&registers[(hash >> shift) as usize]));
    }

    /// What takes a hash to the index of its register.
    #[inline]
    fn shift(&self) -> u32 {
        64 - self.0.len().trailing_zeros()
    }

    pub fn count(&self) -> u64 {
        self.0.raw_count().round() as u64
    }

    /// `other` has this precision or more.
    pub fn absorb(&mut self, other: &Sketch) {
        self.add_registers(other.0.parts().0);
    }

    pub fn reduce_to(&mut self, precision: u8) {
        if self.0.len() > 1 << precision {
            let finer = std::mem::replace(self, Sketch::new(precision));
            self.absorb(&finer);
        }
    }

    /// Each register stands for a hash, which a sketch of any lower precision can take.
    fn add_registers(&mut self, registers: &[u8]) {
        let shift = 64 - registers.len().ilog2();
        for (index, &place) in (0_u64..).zip(registers).filter(|&(_, &place)| place > 0) {
            self.insert(index << shift | 1 << (u32::from(place).min(shift) - 1));
        }
    }
}

impl From<Sketch> for String {
    fn from(sketch: Sketch) -> String {
        BASE64_STANDARD.encode(sketch.0.parts().0)
    }
}

impl TryFrom<String> for Sketch {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Sketch, &'static str> {
        let is_sound =
            |it: &Vec<u8>| it.len().is_power_of_two() && (16..=1 << 18).contains(&it.len());
        let registers =
            BASE64_STANDARD.decode(text).ok().filter(is_sound).ok_or("a sketch is damaged")?;
        let mut sketch = Sketch::new(registers.len().ilog2() as u8);
        sketch.add_registers(&registers);
        Ok(sketch)
    }
}

#[test]
fn a_sketch_that_is_stored_or_reduced_is_one_that_was_made_so() {
    let of = |precision| {
        let mut sketch = Sketch::new(precision);
        (0_u64..50_000).for_each(|n| sketch.insert(xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes())));
        sketch
    };
    let mut sketch = Sketch::try_from(String::from(of(14))).unwrap();
    assert_eq!(sketch.count(), of(14).count());
    assert!(sketch.count().abs_diff(50_000) < 1000, "{}", sketch.count());
    sketch.reduce_to(9);
    assert_eq!(String::from(sketch), String::from(of(9)));
}

#[test]
fn it_skips_only_hashes_that_change_nothing() {
    let (mut ours, mut plain) = (Sketch::new(8), Sketch::new(8));
    let hashes =
        Vec::from_iter((0_u64..5000).map(|n| xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes())));
    ours.insert_all(&hashes);
    hashes.iter().for_each(|&hash| plain.insert(hash));
    assert_eq!(String::from(ours), String::from(plain));
}
