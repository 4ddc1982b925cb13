//! Walks two logs side by side, and cuts out the gaps between their equal lines.

use std::collections::VecDeque;

use foldhash::HashMap;
use sareplay_core::{Chunk, Patterns};
use sareplay_engine::Error;

use super::leaf_hasher::LeafHasher;
use super::likeness::{self, Leaves};
use super::lines::{Lines, MAX_AHEAD};
use super::work::Work;

/// Equal lines are first looked for this many lines away, both sides added up.
const NEAR: usize = 6;
/// How many following lines decide between such lines.
const WITNESSES: usize = 64;
/// The furthest that is looked for a place where the logs agree again.
const FAR: usize = 1 << 16;
/// The same with keys, where a gap need not hold both records of a pair.
const FAR_WITH_KEYS: usize = 256;
/// With keys, where all records have changed, a gap has so many of each log.
const STRIDE: usize = 8;
/// Lines that are near lie within this many bytes.
const NEAR_BYTES: usize = 2 << 20;
/// A gap is cut in two where it would make a work heavier than this.
const MAX_WORK_LEN: usize = 2 * Work::FULL_LEN;

pub struct Aligner<'a> {
    sides: [Lines<'a>; 2],
    /// With keys the workers pair the records of a gap. Without, each gap is one pair or one side.
    has_keys: bool,
    ignored: &'a Patterns,
    /// Whether no equal lines are in reach, so that likeness is all there is to go by.
    is_all_changed: bool,
    /// The positions of the last lines that were seen to be a plain pair.
    plain_pair: Option<[u64; 2]>,
    /// Up to this line of the old log, a search for equal lines has already failed.
    searched_until: u64,
    /// With keys, how many searches have failed in a row. The logs may be in different orders.
    failures: u32,
    /// How many more lines of each are handed over without a look.
    unsearched: usize,
    /// The gaps that have been found, and that the last work had no room for.
    pending: VecDeque<[usize; 2]>,
}

impl<'a> Aligner<'a> {
    pub fn new(sides: [Lines<'a>; 2], has_keys: bool, ignored: &'a Patterns) -> Aligner<'a> {
        Aligner {
            sides,
            has_keys,
            ignored,
            is_all_changed: false,
            plain_pair: None,
            searched_until: 0,
            failures: 0,
            unsearched: 0,
            pending: VecDeque::new(),
        }
    }

    /// Returns `false` if both logs had already ended.
    pub fn fill(&mut self, work: &mut Work) -> Result<bool, Error> {
        let mut is_filled = !self.pending.is_empty();
        while !work.is_full()
            && let Some(lens) = self.pending.pop_front()
        {
            if let Some(rest) = self.hand_over(lens, work) {
                self.pending.push_front(rest);
            }
        }
        while !work.is_full() {
            match self.look_ahead(NEAR + WITNESSES, NEAR_BYTES)? {
                [0, 0] => break,
                lens @ ([0, _] | [_, 0]) => self.emit(lens, work),
                _ if self.are_equal(0, 0) => {
                    work.tally.records.same += 1;
                    (self.failures, self.unsearched) = (0, 0);
                    self.is_all_changed &= self.sides[0].position() < self.searched_until;
                    self.sides.iter_mut().for_each(Lines::advance);
                }
                lens if self.unsearched > 0 => {
                    let len = lens[0].min(lens[1]);
                    self.unsearched = self.unsearched.saturating_sub(len);
                    work.is_unordered = true;
                    self.emit([len; 2], work);
                }
                _ if self.is_long_pair() => self.emit([1, 1], work),
                _ if self.has_keys && self.is_all_changed && self.has_pairs_ahead() => {
                    self.emit([STRIDE; 2], work);
                }
                _ => match self.near_agreement() {
                    Some(lens) => self.settle(lens, work),
                    None if (self.has_keys || self.is_all_changed)
                        && (self.plain_pair == Some(self.positions()) || self.is_plain_pair(0))
                        && self.is_plain_pair(1) =>
                    {
                        self.is_all_changed = true;
                        self.plain_pair = Some(self.positions().map(|position| position + 1));
                        self.emit([1, 1], work)
                    }
                    None => self.search_far(work)?,
                },
            }
            is_filled = true;
        }
        self.sides.iter_mut().try_for_each(Lines::free_blocks)?;
        Ok(is_filled)
    }

    #[inline]
    fn look_ahead(&mut self, wanted: usize, most: usize) -> Result<[usize; 2], Error> {
        Ok([self.sides[0].look_ahead(wanted, most)?, self.sides[1].look_ahead(wanted, most)?])
    }

    #[inline]
    fn positions(&self) -> [u64; 2] {
        self.sides.each_ref().map(Lines::position)
    }

    #[inline]
    fn are_equal(&self, left: usize, right: usize) -> bool {
        self.sides[0].get(left).is_some_and(|line| Some(line) == self.sides[1].get(right))
    }

    #[inline]
    fn end_at(&self, left: usize, right: usize) -> bool {
        self.sides[0].ends_at(left) && self.sides[1].ends_at(right)
    }

    /// The nearest place at which the logs agree again. Where lines repeat there are several, and
    /// the one after which they go on agreeing for longest is taken.
    fn near_agreement(&self) -> Option<[usize; 2]> {
        let near: [[_; NEAR + 2]; 2] =
            self.sides.each_ref().map(|lines| std::array::from_fn(|index| lines.get(index)));
        let is_end_near = self.sides.iter().all(|lines| lines.ends_within(NEAR + 1));
        let agree = |[left, right]: [usize; 2]| {
            near[0][left].zip(near[1][right]).is_some_and(|(old, new)| old == new)
                || (is_end_near && self.end_at(left, right))
        };
        // Inclusive ranges are slower, and this runs for each changed line.
        let at = |distance: usize| {
            (0..distance + 1)
                .map(move |left| [left, distance - left])
                .filter(move |&lens| agree(lens))
        };
        let nearest = (1..NEAR + 1).find(|&distance| at(distance).next().is_some())?;
        let mut rivals = (nearest..=nearest + 1).flat_map(at);
        let (first, Some(second)) = (rivals.next()?, rivals.next()) else {
            return at(nearest).next();
        };
        let merit = |&[left, right]: &[usize; 2]| {
            let run =
                (0..WITNESSES).take_while(|step| self.are_equal(left + step, right + step)).count();
            let run = if self.end_at(left + run, right + run) { usize::MAX } else { run };
            (run, std::cmp::Reverse((left.abs_diff(right), left + right)))
        };
        [first, second].into_iter().chain(rivals).max_by_key(merit)
    }

    /// Whether the next lines are so long that no others are near, and are much alike. With keys,
    /// a wrong guess does no harm.
    fn is_long_pair(&self) -> bool {
        let [old, new] = self.sides.each_ref().map(|lines| lines.text(0));
        old.len().min(new.len()) >= NEAR_BYTES
            && (self.has_keys || likeness::shared_ends(old, new) >= 64)
    }

    /// Whether the logs are still in step after a stride, with no equal lines there.
    fn has_pairs_ahead(&self) -> bool {
        self.sides.iter().all(|lines| lines.get(STRIDE).is_some())
            && !self.are_equal(STRIDE - 1, STRIDE - 1)
            && self.is_plain_pair(STRIDE - 1)
    }

    /// Whether the lines at `index` are clearly more alike than either is to the other's next.
    fn is_plain_pair(&self, index: usize) -> bool {
        let shared = |left, right| {
            let (left, right) = self.sides[0].get(left).zip(self.sides[1].get(right))?;
            Some(likeness::shared_ends(left, right))
        };
        let rival = shared(index + 1, index).max(shared(index, index + 1)).unwrap_or(0);
        shared(index, index).is_some_and(|shared| shared >= rival + 8) || self.end_at(index, index)
    }

    /// Looks ever further for equal lines, and failing those for records that are alike.
    fn search_far(&mut self, work: &mut Work) -> Result<(), Error> {
        let far = if self.has_keys { FAR_WITH_KEYS } else { FAR };
        let reaches = || {
            std::iter::successors(Some(16), |reach| Some(reach * 4))
                .take_while(move |&reach| reach <= far)
        };
        let mut lens = [0, 0];
        for reach in
            reaches().take(if self.is_all_changed && !self.has_keys { 1 } else { usize::MAX })
        {
            lens = self.look_ahead(reach, MAX_AHEAD)?;
            let ends = Some(lens).filter(|&[left, right]| self.end_at(left, right));
            if let Some(gap) = self.far_agreement(lens).or(ends) {
                self.settle(gap, work);
                return Ok(());
            }
        }
        if !self.has_keys {
            if !std::mem::replace(&mut self.is_all_changed, true) {
                self.searched_until = self.sides[0].position() + lens[0] as u64;
            }
            for reach in reaches() {
                lens = self.look_ahead(reach, MAX_AHEAD)?;
                let leaves = self.leaves(lens);
                let anchors = likeness::anchors(&leaves);
                let ends = Some(lens).filter(|&[left, right]| self.end_at(left, right));
                if let Some(end) = ends.or(anchors.last().map(|pair| pair.map(|index| index + 1))) {
                    self.emit_around(&anchors, &leaves, end, work);
                    return Ok(());
                }
            }
        }
        if self.has_keys {
            self.unsearched = (FAR_WITH_KEYS << self.failures.min(6)) - FAR_WITH_KEYS;
            self.failures += 1;
        }
        self.emit([lens[0].min(lens[1]); 2], work);
        Ok(())
    }

    /// The nearest line that each side has exactly once within `lens`, unless it has only moved.
    fn far_agreement(&self, lens: [usize; 2]) -> Option<[usize; 2]> {
        let mut places: HashMap<&[u8], [(usize, usize); 2]> = HashMap::default();
        for (side, lines) in self.sides.iter().enumerate() {
            for (index, line) in
                (0..lens[side]).filter_map(|index| Some((index, lines.get(index)?)))
            {
                let (count, last) = &mut places.entry(line).or_default()[side];
                (*count, *last) = (*count + 1, index);
            }
        }
        let unique = places.values().filter(|[(left, _), (right, _)]| [*left, *right] == [1, 1]);
        let nearest = unique
            .map(|&[(_, left), (_, right)]| [left, right])
            .min_by_key(|&[left, right]| (left + right, left))?;
        let crosses = |pair: &&[usize; 2]| pair[0].cmp(&nearest[0]) != pair[1].cmp(&nearest[1]);
        let has_moved = || {
            let anchors = likeness::anchors(&self.leaves(lens));
            let crossing = anchors.iter().filter(crosses).count();
            crossing >= NEAR && crossing * 2 > anchors.len()
        };
        (self.has_keys || nearest[0] == nearest[1] || !has_moved()).then_some(nearest)
    }

    /// Hands over a gap whose end is known.
    fn settle(&mut self, lens @ [left, right]: [usize; 2], work: &mut Work) {
        let is_obvious = left.min(right) == 0
            || lens == [1, 1]
            || (left == right && (0..left).all(|index| self.is_plain_pair(index)));
        if self.has_keys || is_obvious {
            return self.emit(lens, work);
        }
        let leaves = self.leaves(lens);
        self.emit_around(&likeness::anchors(&leaves), &leaves, lens, work);
    }

    fn leaves(&self, lens: [usize; 2]) -> [Vec<Leaves>; 2] {
        let (mut chunk, mut hasher) = (Chunk::default(), LeafHasher::new(self.ignored));
        [0, 1].map(|side| {
            (0..lens[side])
                .map(|index| match self.sides[side].get(index) {
                    Some(line) => Leaves::of(line, &mut chunk, &mut hasher),
                    None => Leaves::default(),
                })
                .collect()
        })
    }

    /// Hands over `lens` lines, pairing `anchors` and, between those, the lines most alike.
    fn emit_around(
        &mut self,
        anchors: &[[usize; 2]],
        leaves: &[Vec<Leaves>; 2],
        lens: [usize; 2],
        work: &mut Work,
    ) {
        let mut done = [0, 0];
        for [left, right] in likeness::complete(anchors, leaves, lens) {
            self.emit([left - done[0], 0], work);
            self.emit([0, right - done[1]], work);
            self.emit([1, 1], work);
            done = [left + 1, right + 1];
        }
        self.emit([lens[0] - done[0], 0], work);
        self.emit([0, lens[1] - done[1]], work);
    }

    fn emit(&mut self, lens: [usize; 2], work: &mut Work) {
        let rest = if work.is_full() { Some(lens) } else { self.hand_over(lens, work) };
        self.pending.extend(rest);
    }

    /// Gives `work` the lines of a gap, a pair at a time. If it fills up, the rest is returned.
    fn hand_over(&mut self, mut lens: [usize; 2], work: &mut Work) -> Option<[usize; 2]> {
        // Without keys, a gap for each pair keeps an unreadable line from shifting the others.
        let is_paired = !self.has_keys && lens[0] == lens[1];
        while lens != [0, 0] {
            for ((lines, side), len) in self.sides.iter_mut().zip(&mut work.sides).zip(&mut lens) {
                if *len > 0 {
                    lines.hand_over(side);
                    *len -= 1;
                }
            }
            let is_cut = work.len() >= MAX_WORK_LEN;
            if is_paired || is_cut || lens == [0, 0] {
                work.end_gap();
            }
            if is_cut {
                break;
            }
        }
        (lens != [0, 0]).then_some(lens)
    }
}
