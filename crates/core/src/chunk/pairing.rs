//! Compares what two chains have made of each record, and says which stage is behind a difference.

use super::blame::Blame;
use super::trace::{Change, Trace};
use super::{Fate, Row, StageId};
use crate::edits::Version;
use crate::{ChangeKind, Difference, Json, Path, Value, compare, path};

/// The stage of the other chain that has the same settings as one stage. Where the two do different
/// things to a record, they were given different records, so an earlier stage is to blame.
#[derive(Clone, Debug)]
pub struct Twin {
    /// That stage.
    pub other: StageId,
    /// The fields that they read, as far as they say.
    pub reads: Vec<Path>,
}

/// One output of either chain, and its counterpart in the other if it has one.
pub struct Pairing<'p, 't, 'a> {
    trace: &'p Trace<'t, 'a>,
    old: Option<&'a Row>,
    new: Option<&'a Row>,
}

impl<'t, 'a> Trace<'t, 'a> {
    /// After a [`Chunk::fork`](super::Chunk::fork), pairs the record's two successors, and then in
    /// order what the two chains derived from it.
    pub fn pairings(&self) -> impl Iterator<Item = Pairing<'_, 't, 'a>> {
        self.pair_with(self.rows)
    }

    /// Reports each field whose value differs between the two runs of the old chain.
    pub fn noise(&self, mut report: impl FnMut(Change<'_>)) {
        for pairing in self.pair_with(self.rerun).filter(|it| it.sides() == [true; 2]) {
            pairing.changes(&[], |change| {
                if change.difference.kind() == ChangeKind::Changed {
                    report(change);
                }
            });
        }
    }

    /// What became of it in the old chain.
    pub fn old_fate(&self) -> Fate {
        self.chunk.baseline.fates[self.input as usize]
    }

    fn pair_with(&self, rows: &'a [Row]) -> impl Iterator<Item = Pairing<'_, 't, 'a>> {
        let successor = |rows: &'a [Row]| rows.iter().find(|row| row.derived_by.is_none());
        let derived = |rows: &'a [Row]| rows.iter().filter(|row| row.derived_by.is_some());
        let (mut old, mut new) = (derived(self.baseline), derived(rows));
        let derived = std::iter::repeat_with(move || (old.next(), new.next()));
        let is_any = |(old, new): &(Option<&Row>, Option<&Row>)| old.or(*new).is_some();
        let successors = Some((successor(self.baseline), successor(rows))).filter(is_any);
        let pairs = successors.into_iter().chain(derived.take_while(is_any));
        pairs.map(|(old, new)| Pairing { trace: self, old, new })
    }
}

impl<'a> Pairing<'_, '_, 'a> {
    /// The old chain's record and the new chain's.
    pub fn records(&self) -> [Option<Value<'a>>; 2] {
        [self.old, self.new].map(|row| row.map(|row| self.trace.chunk.whole(row.version)))
    }

    /// The field at `path` in the new chain's record.
    pub fn new_field(&self, path: &str) -> Option<Value<'a>> {
        self.trace.value_in(self.new?.version, path)
    }

    /// The same pairing in a clone of its trace.
    pub fn within<'p, 't>(&self, trace: &'p Trace<'t, 'a>) -> Pairing<'p, 't, 'a> {
        Pairing { trace, old: self.old, new: self.new }
    }

    /// Whether each chain has a record.
    pub fn sides(&self) -> [bool; 2] {
        [self.old.is_some(), self.new.is_some()]
    }

    /// Reports the differences, each with the stage at which the chains part in it. `twins` is by
    /// stage.
    pub fn changes(&self, twins: &[Option<Twin>], mut report: impl FnMut(Change<'_>)) {
        let mut report = |change: Change<'_>| match twins.get(change.stage.index()) {
            Some(Some(_)) => report(Change { stage: self.upstream(twins, change), ..change }),
            _ => report(change),
        };
        if let Some((old, new)) = self.old.zip(self.new)
            && self.trace.changes_between(Some(old.version), new.version, &mut report)
        {
            return;
        }
        let [before, after] = self.records();
        let blame = |row: &Row| Blame::new(self.trace, row.version);
        let blames = self.old.zip(self.new).map(|(old, new)| [blame(old), blame(new)]);
        compare(before, after, &mut String::new(), &mut |difference| {
            let stage = match &blames {
                Some(blames) => last_to_change(blames, difference),
                None => self.stage_behind_absence(),
            };
            report(Change { difference, stage });
        });
    }

    /// Why only one chain has the record.
    fn stage_behind_absence(&self) -> StageId {
        let Pairing { trace, old, new } = *self;
        let stopped_by = |fate| match fate {
            Fate::Dropped(stage) | Fate::Rejected(Some(stage)) => Some(stage),
            _ => None,
        };
        let stage = match (old, new) {
            (Some(old), _) => stopped_by(trace.fate()).or(old.derived_by),
            (None, _) => new.and_then(|new| new.derived_by).or(stopped_by(trace.old_fate())),
        };
        stage.expect("a record is missing only because of a stage")
    }

    /// Follows a `change` back through the stages that both chains have, to one that they do not.
    #[cold]
    fn upstream(&self, twins: &[Option<Twin>], change: Change<'_>) -> StageId {
        let (trace, mut stage) = (self.trace, change.stage);
        let (Some(mut versions), mut effect) =
            (self.last_versions(), Effect::of(change.difference))
        else {
            return stage;
        };
        while let Some(Some(twin)) = twins.get(stage.index()) {
            let stages = [stage.min(twin.other), stage.max(twin.other)];
            versions = [0, 1].map(|side| trace.given_to(stages[side], versions[side]));
            let [before, after] = versions.map(|version| Some(trace.chunk.whole(version)));
            let mut best: Option<(Likelihood, Effect)> = None;
            compare(before, after, &mut String::new(), &mut |cause| {
                let likelihood = effect.likelihood_of(cause, &twin.reads);
                if likelihood > best.as_ref().map(|(best, _)| *best) {
                    best = likelihood.zip(Some(Effect::of(cause)));
                }
            });
            // It has state, or does not repeat itself.
            let Some((_, cause)) = best else { break };
            stage = last_to_change(&versions.map(|it| Blame::new(trace, it)), cause.difference());
            effect = cause;
        }
        stage
    }

    /// For each side: its record, or else the one that would be its source, as far as that came.
    fn last_versions(&self) -> Option<[Version; 2]> {
        let Trace { chunk, input, baseline, rows, .. } = *self.trace;
        let last = |own: Option<&Row>, rows: &[Row], stopped: &[(u32, Version)]| {
            let row = own.or(rows.iter().find(|row| row.derived_by.is_none()));
            let stopped = || stopped.iter().find(|(of, _)| *of == input).map(|&(_, it)| it);
            row.map(|row| row.version).or_else(stopped)
        };
        Some([
            last(self.old, baseline, &chunk.baseline.stopped)?,
            last(self.new, rows, &chunk.stopped)?,
        ])
    }
}

/// The stage is the old chain's if that once had the field as the new one leaves it, and went on to
/// change it. Otherwise it is the new chain's.
fn last_to_change([old, new]: &[Blame<'_, '_, '_>; 2], difference: Difference<'_>) -> StageId {
    let Difference { path, before, after } = difference;
    if old.has_had(path, after) {
        old.last_to_change(path, before)
    } else {
        new.last_to_change(path, after)
    }
}

/// A difference whose cause is looked for.
struct Effect {
    path: String,
    values: [Option<Json>; 2],
}

/// How likely one difference in what a stage was given is to be the cause of one in what it made.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Likelihood {
    /// The stage does not say what it reads.
    Possible,
    SameField,
    Read,
    SameFieldAndRead,
    /// The stage has only moved or copied it.
    SameValues,
}

impl Effect {
    fn of(Difference { path, before, after }: Difference<'_>) -> Effect {
        Effect { path: path.to_owned(), values: [before, after].map(|it| it.map(Json::from)) }
    }

    fn difference(&self) -> Difference<'_> {
        let [before, after] = self.values.each_ref().map(|it| it.as_ref().map(Json::value));
        Difference { path: &self.path, before, after }
    }

    fn likelihood_of(&self, cause: Difference<'_>, reads: &[Path]) -> Option<Likelihood> {
        let overlaps =
            |it: &str| path::is_within(it, cause.path) || path::is_within(cause.path, it);
        let Difference { path, before, after } = self.difference();
        match (overlaps(path), reads.iter().any(|read| overlaps(read))) {
            _ if (before, after) == (cause.before, cause.after) => Some(Likelihood::SameValues),
            (true, true) => Some(Likelihood::SameFieldAndRead),
            (false, true) => Some(Likelihood::Read),
            (true, false) => Some(Likelihood::SameField),
            (false, false) => reads.is_empty().then_some(Likelihood::Possible),
        }
    }
}
