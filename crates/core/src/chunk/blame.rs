//! Says which stage is behind a difference, where no single edit does.

use foldhash::HashMap;

use super::{StageId, Trace};
use crate::edits::Version;
use crate::fields::FieldId;
use crate::{Value, path};

/// The history of one version of a record.
pub(super) struct Blame<'b, 't, 'a> {
    trace: &'b Trace<'t, 'a>,
    /// Each stage that has edited it, and the version that it was given.
    stages: Vec<(StageId, Version)>,
    /// For each field, the stages that have edited it, and those that have edited inside it.
    editors: HashMap<FieldId, [Vec<StageId>; 2]>,
}

impl<'b, 't, 'a> Blame<'b, 't, 'a> {
    pub fn new(trace: &'b Trace<'t, 'a>, version: Version) -> Blame<'b, 't, 'a> {
        let (tree, mut editors) = (trace.tree, HashMap::<_, [Vec<_>; 2]>::default());
        for edit in tree.history(version) {
            let parents = tree.names.get(edit.field).map_or(&[][..], |field| &field.parents);
            for (field, is_inside) in
                parents.iter().map(|&it| (it, true)).chain([(edit.field, false)])
            {
                let stages = &mut editors.entry(field).or_default()[usize::from(is_inside)];
                if stages.last() != Some(&edit.stage) {
                    stages.push(edit.stage);
                }
            }
        }
        Blame { trace, stages: tree.stages(version, trace.unedited().root), editors }
    }

    /// The stage that gave the field at `path` the `value` that it has in the end.
    pub fn last_to_change(&self, path: &str, value: Option<Value<'_>>) -> StageId {
        let suspects = self.suspects(path);
        let (first, later) = suspects.split_first().expect("some stage has changed it");
        later
            .iter()
            .rev()
            .find(|&&stage| self.given_to(stage, path) != value)
            .copied()
            .unwrap_or(*first)
    }

    /// Whether any stage was given the field at `path` with this `value`, and went on to change it.
    pub fn has_had(&self, path: &str, value: Option<Value<'_>>) -> bool {
        self.suspects(path).into_iter().any(|stage| self.given_to(stage, path) == value)
    }

    /// In order, the stages that have edited the field at `path`, anything in it, or all around it.
    fn suspects(&self, path: &str) -> Vec<StageId> {
        let editors = |path: &str| self.editors.get(&self.trace.tree.names.known(path)?);
        let mut suspects = Vec::new();
        suspects.extend(self.editors.get(&FieldId::ROOT).into_iter().flatten().flatten());
        suspects.extend(editors(path).into_iter().flat_map(|[_, inside]| inside));
        let mut end = 0;
        for segment in path::segments(path) {
            end += segment.len() + 1;
            suspects.extend(editors(&path[..end - 1]).into_iter().flat_map(|[own, _]| own));
        }
        suspects.sort_unstable();
        suspects.dedup();
        suspects
    }

    fn given_to(&self, stage: StageId, path: &str) -> Option<Value<'a>> {
        let (_, given) = self.stages[self.stages.partition_point(|&(it, _)| it < stage)];
        self.trace.value_in(given, path)
    }
}
