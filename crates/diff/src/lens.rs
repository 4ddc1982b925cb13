use std::sync::LazyLock;

use sareplay_core::{Difference, Json, Kind, Patterns, StageId, Twin, Value, for_each_leaf};
use sareplay_engine::Chain;

/// What counts as a difference, and how much is kept of each.
#[derive(Clone, Debug, Default)]
pub struct Lens {
    /// Fields that are not compared.
    pub ignored: Patterns,
    /// Fields that must be on both sides, but may have any value.
    pub unstable: Patterns,
    /// Fields that may be on the new side alone. If there are any, the ignored ones are among them.
    pub may_be_added: Patterns,
    /// Whether a field that is null counts as absent, as it does to a server.
    pub takes_null_for_absent: bool,
    /// If set, differences are also listed record by record: those in these fields, or all if
    /// there is no pattern.
    pub listed: Option<Patterns>,
    /// Whether to count by event too, and keep whole records with the examples, as HTML needs.
    pub is_detailed: bool,
    /// The name of each stage.
    pub stages: Vec<String>,
    /// How many of those are an old chain's, if two chains are compared.
    pub fork: Option<usize>,
    /// For each stage of two chains, the same stage in the other.
    pub twins: Vec<Option<Twin>>,
    /// Whether to hide the values before a change, and after it, since a stage masks some of them.
    pub is_hidden: [bool; 2],
    /// For each stage, whether it masks.
    pub masks: Vec<bool>,
}

impl Lens {
    /// For what `chain` changes or, if it is forked, for how its two sides differ.
    pub fn of(chain: &Chain) -> Lens {
        let is_new_masked =
            chain.own_stages()[chain.fork.unwrap_or(0)..].iter().any(|it| it.mask.is_some());
        let is_hidden = [chain.has_mask(), chain.has_mask() && !is_new_masked];
        let masks = chain.stages.iter().map(|stage| stage.mask.is_some()).collect();
        Lens { stages: chain.names(), fork: chain.fork, is_hidden, masks, ..Lens::default() }
    }

    /// The path of `difference` as it may be shown. A stage that masks takes a field away only to
    /// give it another key, because the old one had an ID in it.
    #[inline]
    pub(crate) fn shown_path<'a>(
        &self,
        difference: Difference<'a>,
        stage: Option<StageId>,
    ) -> &'a str {
        let is_by_mask = stage.is_some_and(|stage| self.masks.get(stage.index()) == Some(&true));
        let masked_side = if self.is_old(stage) { difference.before } else { difference.after };
        if is_by_mask && masked_side.is_none() && !difference.path.is_empty() {
            "(hidden key)"
        } else {
            difference.path
        }
    }

    /// The fields by which two records are not told apart, when they are paired.
    pub(crate) fn unpaired(&self) -> &Patterns {
        if self.may_be_added.is_empty() { &self.ignored } else { &self.may_be_added }
    }

    /// Whether the chain masks, so that nothing may be shown as it was read.
    pub(crate) fn hides_input(&self) -> bool {
        self.is_hidden[0]
    }

    /// The values of `difference` as they may be shown.
    pub(crate) fn shown<'a>(&self, difference: Difference<'a>) -> Difference<'a> {
        static HIDDEN: LazyLock<Json> =
            LazyLock::new(|| Json::new("(hidden)").expect("any text is JSON"));
        let shown = |value: Option<_>, is_hidden| {
            value.map(|value| if is_hidden { HIDDEN.value() } else { value })
        };
        let [before, after] = self.is_hidden;
        Difference {
            before: shown(difference.before, before),
            after: shown(difference.after, after),
            ..difference
        }
    }

    #[inline]
    pub(crate) fn hides(
        &self,
        difference @ Difference { path, before, after }: Difference<'_>,
    ) -> bool {
        (!self.ignored.is_empty() && !any_field(difference, |field| !self.ignored.matches(field)))
            || (self.unstable.matches(path) && before.and(after).is_some())
            || (before.is_none() && self.may_be_added.matches(path))
            || (self.takes_null_for_absent
                && !path.is_empty()
                && before.xor(after).is_some_and(is_nothing))
    }

    #[inline]
    pub(crate) fn lists(&self, difference: Difference<'_>) -> bool {
        self.listed.as_ref().is_some_and(|only| {
            only.is_empty() || any_field(difference, |field| only.matches(field))
        })
    }

    pub(crate) fn is_old(&self, stage: Option<StageId>) -> bool {
        stage.zip(self.fork).is_some_and(|(stage, fork)| stage.index() < fork)
    }

    pub(crate) fn name(&self, stage: Option<StageId>) -> Option<&str> {
        stage.map(|stage| &*self.stages[stage.index()])
    }
}

fn is_nothing(value: Value<'_>) -> bool {
    value.kind() == Kind::Null || value.json() == "{}"
}

/// Tests the path of `difference` or, if that is an object which came or went, those inside it.
fn any_field(
    Difference { path, before, after }: Difference<'_>,
    test: impl Fn(&str) -> bool,
) -> bool {
    let Some(only) =
        before.xor(after).filter(|value| value.kind() == Kind::Object && !path.is_empty())
    else {
        return test(path);
    };
    let mut is_any = false;
    for_each_leaf(only, &mut path.to_owned(), &mut |field, _| is_any |= test(field));
    is_any
}
