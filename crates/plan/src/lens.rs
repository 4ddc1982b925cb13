//! What counts as a difference in a run, and how much is kept of each.

use sareplay_core::{Patterns, StageId, Twin};
use sareplay_diff::Lens;
use sareplay_engine::{Chain, Error};
use sareplay_report::Format;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::checkpoint::hash_of_stage;
use crate::{Changes, Replay};

/// What a delivery sets or takes away.
const SET_BY_DELIVERY: [&str; 4] = ["time_free", "_flush_time", "otime", "la"];
/// What a receiver takes from the request, for a record that lacks it.
const FILLED_ON_ARRIVAL: [&str; 4] =
    ["project", "time", "properties.$ip", "properties.$user_agent"];

pub fn lens(changes: &Changes, plan: &Replay, chain: &Chain) -> Result<Lens, Error> {
    let patterns = |paths: &[String]| Patterns::new(paths).map_err(Error::setting);
    let (mut ignored, mut may_be_added) = (changes.ignore.clone(), Vec::new());
    if changes.is_delivered {
        ignored.extend(SET_BY_DELIVERY.map(String::from));
        may_be_added = [&ignored[..], &FILLED_ON_ARRIVAL.map(String::from)].concat();
    }
    Ok(Lens {
        ignored: patterns(&ignored)?,
        may_be_added: patterns(&may_be_added)?,
        takes_null_for_absent: changes.is_delivered,
        listed: changes.listing.as_ref().map(|(fields, _)| patterns(fields)).transpose()?,
        is_detailed: is_detailed(plan),
        twins: twins(chain)?,
        ..Lens::of(chain)
    })
}

/// Whether the changes go on a page.
pub fn is_detailed(plan: &Replay) -> bool {
    plan.report.as_deref().and_then(Format::of) == Some(Format::Html)
        && !plan.check
        && plan.profile.is_none()
}

/// Pairs the stages that two chains share, in the same order.
fn twins(chain: &Chain) -> Result<Vec<Option<Twin>>, Error> {
    let Some(fork) = chain.fork else { return Ok(Vec::new()) };
    let stages = chain.own_stages();
    let hashes = stages.iter().map(hash_of_stage).collect::<Result<Vec<_>, _>>()?;
    let mut twins = vec![None; stages.len()];
    for stretch in capture_diff_slices(Algorithm::Myers, &hashes[..fork], &hashes[fork..]) {
        let DiffOp::Equal { old_index, new_index, len } = stretch else { continue };
        for (old, new) in (old_index..old_index + len).zip(fork + new_index..) {
            for (own, other) in [(old, new), (new, old)] {
                twins[own] =
                    Some(Twin { other: StageId(other as u16), reads: stages[own].reads.clone() });
            }
        }
    }
    Ok(twins)
}
