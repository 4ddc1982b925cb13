//! Makes a case from a log, or refreshes one from newer logs.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use sareplay_core::{Json, Result};
use sareplay_engine::{Error, Sinks};
use sareplay_plan::{Input, RejectsTo, Replay};
use sareplay_writer::{Destination, Target};

use crate::case::{Case, INPUT, SETTINGS};
use crate::distil::Distilled;

/// The chain of a new case.
pub enum CaseChain<'a> {
    /// A file, which the case refers to.
    File(&'a Path),
    /// A text, which becomes the case's own file.
    Text(&'a str),
}

/// What a case has gained.
pub struct Gained {
    /// How many records.
    pub records: usize,
    /// Of how many pairings of event and effect.
    pub kinds: usize,
    /// Whether they are masked, as the chain masks.
    pub is_masked: bool,
}

/// The chain file of the case in `folder`, or `None` if there is no case. One that cannot be
/// refreshed is refused.
pub fn chain_of_case(folder: &Path) -> Result<Option<PathBuf>> {
    if ![INPUT, SETTINGS].iter().any(|name| folder.join(name).exists()) {
        return Ok(None);
    }
    let case = Case::load(folder)?;
    let cure = "so newer records cannot join it; name a new folder";
    let chain = case.chain.filter(|_| case.has_own_log);
    Ok(Some(chain.ok_or(format!(
        "the input of the case {} is not a plain {INPUT}, {cure}",
        folder.display()
    ))?))
}

/// Makes `folder` a case with no expectation. It gets up to `each` records of each kind that `plan` has.
pub fn make_case(
    folder: &Path,
    chain: CaseChain<'_>,
    plan: Replay,
    each: usize,
) -> Result<Gained, Error> {
    let is_masked = plan.chain.has_mask();
    let distilled = distil(plan, each, None)?;
    let input = distilled.lines()?;
    let relative = fs::create_dir_all(folder).and_then(|()| match chain {
        CaseChain::File(file) => Ok(relative(&file.canonicalize()?, &folder.canonicalize()?)),
        CaseChain::Text(text) => {
            std::io::Write::write_all(
                &mut fs::File::create_new(folder.join("chain.toml"))?,
                text.as_bytes(),
            )?;
            Ok("chain.toml".into())
        }
    });
    let relative = relative.map_err(|cause| Error::write(folder.display(), cause))?;
    // JSON's strings are TOML's too.
    let name = Json::new(relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        .expect("any text is JSON");
    let settings = format!("version = 1\nchain = {}\n", name.value());
    for (name, content) in [(SETTINGS, settings.as_bytes()), (INPUT, &input)] {
        Destination::open(Target::new(&folder.join(name)))?.write_whole(content)?;
    }
    Ok(Gained { records: lines(&input).count(), kinds: distilled.kinds(), is_masked })
}

/// Adds to the case in `folder` up to `each` records of each kind that `plan` has and it lacks. Its
/// own records stay where they are, since they may pin what no newer log has.
pub fn refresh_case(folder: &Path, plan: Replay, each: usize) -> Result<Gained, Error> {
    let (file, is_masked) = (folder.join(INPUT), plan.chain.has_mask());
    let mut input = fs::read(&file).map_err(|cause| Error::read(file.display(), cause))?;
    let mut of_case =
        Replay::from(Input::paths([&file])).chain(plan.chain.clone()).clock(plan.clock.clone());
    (of_case.request, of_case.stop) = (plan.request.clone(), plan.stop.clone());
    let earlier = distil(of_case, each, None)?;
    let distilled = distil(plan, each, Some(&earlier))?;

    // A record that is masked may be of another kind than it was in its log.
    let (found, known) =
        (distilled.lines()?, HashSet::<_>::from_iter(lines(&input).map(<[u8]>::to_vec)));
    let new = Vec::from_iter(lines(&found).filter(|&line| !known.contains(line)));
    if !new.is_empty() {
        input.extend(input.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        input.extend(new.iter().flat_map(|line| line.iter().chain(b"\n")));
        Destination::open(Target::new(&file))?.write_whole(&input)?;
    }
    Ok(Gained {
        records: new.len(),
        kinds: distilled.kinds().saturating_sub(earlier.kinds()),
        is_masked,
    })
}

fn distil(mut plan: Replay, each: usize, earlier: Option<&Distilled>) -> Result<Distilled, Error> {
    plan.rejects = RejectsTo::Nowhere;
    let run = plan.open()?;
    let mut distilled = Distilled::new(each, &run);
    earlier.into_iter().for_each(|earlier| distilled.skip_kinds_of(earlier));
    run.run(Sinks::default().with("case", &mut distilled)).map_err(|error| error.into_kind())?;
    Ok(distilled)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty())
}

fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    base.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}
