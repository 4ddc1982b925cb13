//! Says how to go on after a run that stopped with part of its output in place.

use sareplay_core::{Chunk, Counts};
use sareplay_engine::{Error, Position, Sink};

use super::{say, secrets};

/// A sink that follows an output which takes each chunk whole or not at all.
pub struct Appended {
    pub position: Position,
    pub counts: Counts,
    next: u64,
}

impl Appended {
    pub fn new(skipped: Position) -> Appended {
        Appended { position: skipped, counts: Counts::default(), next: 0 }
    }
}

impl Sink for Appended {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.position.advance(self.next + chunk.places());
        self.position.witness(chunk, self.next);
        self.next += chunk.places();
        self.counts += chunk.counts();
        Ok(())
    }
}

/// Prints this command, made to go on from `position`, with stars for its `password`.
pub fn say_how(position: &Position, password: Option<&str>) {
    if position.is_start() {
        return;
    }
    let mut words =
        Vec::from_iter(std::env::args_os().map(|word| word.to_string_lossy().into_owned()));
    while let Some(at) =
        words.iter().position(|word| word == "--resume" || word.starts_with("--resume="))
    {
        words.drain(at..words.len().min(at + if words[at].contains('=') { 1 } else { 2 }));
    }
    let hidden = words.iter().map(|word| {
        let is_its_flag = |before: &&str| {
            before.is_empty() || before.starts_with("-p") || before.starts_with("--pa")
        };
        let before_password = password.and_then(|it| word.strip_suffix(it)).filter(is_its_flag);
        let word =
            before_password.map_or_else(|| secrets::hidden(word), |it| format!("{it}***").into());
        shlex::try_quote(&word).unwrap_or_default().into_owned()
    });
    say("for the rest, with any *** filled in again, run:");
    say(&format!("  {} --resume {position}", Vec::from_iter(hidden).join(" ")));
}
