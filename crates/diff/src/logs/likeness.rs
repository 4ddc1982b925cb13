//! Which records of two runs are the same ones, changed.

use foldhash::HashMap;
use sareplay_core::Chunk;

use super::leaf_hasher::LeafHasher;

/// So many records in a row, matching so many in a row, do not do so by chance.
const STREAK: usize = 4;
/// Runs that would need a larger table than this are paired in order.
const MAX_TABLE: usize = 1 << 16;

/// How many bytes two lines share at their start and at their end.
pub fn shared_ends(left: &[u8], right: &[u8]) -> usize {
    let head = sareplay_parser::common_prefix(left, right) / 8 * 8;
    let words = |bytes| <[u8]>::as_rchunks::<8>(bytes).1.iter().rev();
    head + 8 * words(&left[head..]).zip(words(&right[head..])).take_while(|(a, b)| a == b).count()
}

/// The hashes of a record's fields, sorted. An envelope has none, and nor has a line that is no record.
#[derive(Default)]
pub struct Leaves(Vec<u64>);

impl Leaves {
    /// `chunk` is only room to work in.
    pub fn of(line: &[u8], chunk: &mut Chunk, hasher: &mut LeafHasher<'_>) -> Leaves {
        let bytes = &mut chunk.refill().bytes;
        line.clone_into(bytes);
        bytes.push(b'\n');
        chunk.parse();
        let Some(record) = chunk.records().next() else { return Leaves(Vec::new()) };
        let mut hashes = Vec::from_iter(hasher.leaves(record.indexed()));
        hashes.sort_unstable();
        Leaves(hashes)
    }

    fn shared_with(&self, other: &Leaves) -> usize {
        self.0.iter().filter(|leaf| other.0.binary_search(leaf).is_ok()).count()
    }
}

/// The longest run of pairs, in order on both sides, that share much of what sets them apart: the
/// field values that no other record of their side has, such as IDs and times.
pub fn anchors(sides: &[Vec<Leaves>; 2]) -> Vec<[usize; 2]> {
    // For each leaf and side, how many records have it, and the last of them.
    let mut holders: HashMap<u64, [(usize, usize); 2]> = HashMap::default();
    for (side, records) in sides.iter().enumerate() {
        for (index, leaves) in records.iter().enumerate() {
            for &leaf in &leaves.0 {
                let (count, last) = &mut holders.entry(leaf).or_default()[side];
                (*count, *last) = (*count + 1, index);
            }
        }
    }
    let candidates = sides[0].iter().enumerate().filter_map(|(left, leaves)| {
        let own = Vec::from_iter(
            leaves.0.iter().map(|leaf| holders[leaf]).filter(|[(count, _), _]| *count == 1),
        );
        let mut votes = Vec::from_iter(
            own.iter().filter(|[_, (count, _)]| *count == 1).map(|&[_, (_, right)]| right),
        );
        votes.sort_unstable();
        let best = votes.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?;
        Some(([left, best[0]], best.len() * 5 >= own.len() * 2))
    });
    let candidates = Vec::from_iter(candidates);
    let streaks = candidates.chunk_by(|(pair, _), (next, _)| pair.map(|index| index + 1) == *next);
    let sure = streaks.flat_map(|streak| {
        streak.iter().filter(|(_, shares_much)| *shares_much || streak.len() >= STREAK)
    });
    longest_rising(&Vec::from_iter(sure.map(|&(pair, _)| pair)))
}

/// The longest subsequence of `pairs` whose second numbers rise.
fn longest_rising(pairs: &[[usize; 2]]) -> Vec<[usize; 2]> {
    let (mut tails, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, &[_, right]) in pairs.iter().enumerate() {
        let len = tails.partition_point(|&tail| pairs[tail][1] < right);
        previous.push(len.checked_sub(1).map(|shorter| tails[shorter]));
        tails.splice(len..tails.len().min(len + 1), [index]);
    }
    let mut run = Vec::from_iter(
        std::iter::successors(tails.last().copied(), |&index| previous[index])
            .map(|index| pairs[index]),
    );
    run.reverse();
    run
}

/// `anchors`, with the best pairs between them, among the first `lens` records.
pub fn complete(
    anchors: &[[usize; 2]],
    sides: &[Vec<Leaves>; 2],
    lens: [usize; 2],
) -> Vec<[usize; 2]> {
    let (mut pairs, mut start) = (Vec::new(), [0, 0]);
    for &end in anchors.iter().chain([&lens]) {
        let between = best_pairs(&sides[0][start[0]..end[0]], &sides[1][start[1]..end[1]]);
        pairs.extend(between.into_iter().map(|[left, right]| [start[0] + left, start[1] + right]));
        pairs.extend((end != lens).then_some(end));
        start = end.map(|index| index + 1);
    }
    pairs
}

/// The pairs, in order on both sides, that share the most fields. Any pair is better than none.
fn best_pairs(left: &[Leaves], right: &[Leaves]) -> Vec<[usize; 2]> {
    if left.len() * right.len() > MAX_TABLE {
        return (0..left.len().min(right.len())).map(|index| [index; 2]).collect();
    }
    let worth = |i: usize, j: usize| 1 + 2 * left[i].shared_with(&right[j]);
    let mut best = vec![vec![0; right.len() + 1]; left.len() + 1];
    for i in (0..left.len()).rev() {
        for j in (0..right.len()).rev() {
            best[i][j] = (worth(i, j) + best[i + 1][j + 1]).max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < left.len() && j < right.len() {
        if best[i][j] == worth(i, j) + best[i + 1][j + 1] {
            pairs.push([i, j]);
            (i, j) = (i + 1, j + 1);
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}
