//! Says how to go on after a run that stopped with part of its output in place.

use sareplay_engine::Position;
use sareplay_plan::{Delivered, ReplayError};
use sareplay_report::text::thousands;

use super::{say, secrets};

/// `outputs` is how many the command has, and `password` is kept out of what is printed.
pub fn say_how(error: &ReplayError, outputs: usize, password: Option<&str>) {
    if error.has_checkpoint() {
        say("the same command goes on from the checkpoint");
    }
    for Delivered { output, is_server, records, position, .. } in error.delivered() {
        let records = thousands(*records);
        if outputs > 1 {
            say(&format!(
                "{output} has gained {records} records; for the rest, run again with that output \
                 alone and --resume {position}"
            ));
            continue;
        }
        let taker = if *is_server { "the server acknowledged" } else { "the output has gained" };
        say(&format!("{taker} {records} records"));
        if !position.is_start() {
            say_command(position, password);
        }
    }
}

/// Prints this command, made to go on from `position`.
fn say_command(position: &Position, password: Option<&str>) {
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
    let command = Vec::from_iter(hidden).join(" ");
    let proviso = if command.contains("***") { ", with each *** filled in again," } else { "" };
    say(&format!("for the rest{proviso} run:"));
    say(&format!("  {command} --resume {position}"));
}
