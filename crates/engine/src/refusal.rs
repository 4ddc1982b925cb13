//! Why a run is not begun.

const OR_AFRESH: &str =
    "or start again by removing the checkpoint and any output that it appends to";

/// Two parts of a plan that cannot go together.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Conflict {
    /// A load test lacks something, or has something that it cannot go with.
    #[error("a load test {why}")]
    LoadTest {
        /// What, and what to do.
        why: &'static str,
    },
    /// A file would be written over while it is read.
    #[error("the {role} {file} is also the input {input}; write it somewhere else")]
    WritesInput {
        /// What is written.
        role: &'static str,
        /// The name under which it is written.
        file: String,
        /// The name under which it is read.
        input: String,
    },
    /// A file would be written where growing files are looked for.
    #[error("{file} is written by this run and is among its inputs; put it somewhere else")]
    FollowsItself {
        /// That file.
        file: String,
    },
    /// Two results would go to one file.
    #[error("{}; give each a file of its own", sharing(roles, file))]
    SharedFile {
        /// What the two are.
        roles: [&'static str; 2],
        /// That file.
        file: String,
    },
    /// Machines could not agree on where to cut the input.
    #[error("{input} {why}, so it cannot be split into shards; write it to a file, and split that")]
    CannotSplit {
        /// The input.
        input: String,
        /// What about it is in the way.
        why: &'static str,
    },
    /// Something remembers earlier records, and a shard would lack those.
    #[error("{what} must see every record, so it cannot run in shards; run it over the whole")]
    NeedsEveryRecord {
        /// The stage, or the job's script.
        what: String,
    },
    /// A stage's state could be neither stored nor built again.
    #[error(
        "stage `{stage}` cannot save its state, and live input cannot be read again to rebuild \
         it, so the run cannot have a checkpoint; give its processor `save` and `restore`"
    )]
    CannotSave {
        /// The stage.
        stage: String,
    },
    /// A place in a file was named, or its growth awaited, where that has no meaning.
    #[error("{input} {why}, so it cannot be followed or read from a place; leave the flag out")]
    CannotFollow {
        /// The input.
        input: String,
        /// What about it is in the way.
        why: &'static str,
    },
    /// Requests cannot be held back.
    #[error(
        "requests are answered as they come, so they cannot be paced; keep them in a file, and \
         pace that"
    )]
    PacedRequests,
    /// Records would be left out that their senders take for stored.
    #[error(
        "requests never come again, so --resume would lose the first; give --checkpoint instead"
    )]
    ResumedRequests,
    /// An encoding was named for an input that has its own way to say so.
    #[error(
        "--encoding is for logs; an import has --file_encoding, a job its `encoding`, and requests are UTF-8"
    )]
    OwnEncoding,
    /// A table would be made of input that has no end.
    #[error(
        "{file} is a table, whose columns are known only after the last record, and this input \
         has no end; write JSON lines, and make the table of those"
    )]
    EndlessTable {
        /// The table.
        file: String,
    },
    /// Records would be added to a table.
    #[error("{file} is a table, which cannot be added to; give --overwrite, or another name")]
    AppendedTable {
        /// The table.
        file: String,
    },
    /// A wrapper is named for an input that is no log.
    #[error("--unwrap and --strip-prefix are for logs, and not for rows or requests")]
    NoLinesToUnwrap,
    /// Two logs would come from one pipe.
    #[error("only one log can be standard input")]
    SharedStdin,
    /// A comparison of two logs was to be made in parts.
    #[error(
        "a record's partner may be anywhere in the other log, so two logs cannot be compared {how}"
    )]
    PartnerAnywhere {
        /// In which parts.
        how: &'static str,
    },
    /// A tracking plan was to be made from one shard.
    #[error(
        "one shard may lack some events, so it makes no tracking plan; give each shard \
         --report FILE.json, and then run: sareplay merge FILE... -o plan.toml"
    )]
    PlanOfShard,
    /// Something was said of sending, and no output is a server.
    #[error("{what} a server's URL as the output")]
    NothingToSend {
        /// What was said, with its verb.
        what: &'static str,
    },
    /// A timing would be of a run that was broken off.
    #[error("a timing is of one unbroken run, so it cannot go on from a checkpoint")]
    BrokenTiming,
}

fn sharing([first, second]: &[&str; 2], file: &str) -> String {
    if first == second {
        return format!("two {first}s are both {file}");
    }
    format!("the {first} and the {second} are both {file}")
}

/// Why a run cannot go on from its checkpoint.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointProblem {
    /// Another run has it.
    #[error("another run is using the checkpoint")]
    InUse,
    /// It cannot be understood.
    #[error("the checkpoint's file is not a checkpoint, or it is damaged")]
    Damaged,
    /// A later release has written it.
    #[error("the checkpoint is of version {0}; a newer sareplay can read it")]
    Newer(u64),
    /// It was stored for other outputs.
    #[error("this is the checkpoint of another output; give the command as it was, {OR_AFRESH}")]
    OtherOutput,
    /// The records that it has done are not those of this input.
    #[error(
        "the input is not what it was when the checkpoint was stored; give it as it was, \
         {OR_AFRESH}"
    )]
    OtherInput,
    /// These stages or settings have changed since, and that has not been accepted.
    #[error(
        "this is the checkpoint of another {}; give the command as it was, add --accept-changes \
         to go on from the same place, {OR_AFRESH}",
        .0.join(" and another ")
    )]
    Changed(Vec<String>),
    /// Changes were accepted for a run that has no records left to apply them to.
    #[error("this run has finished; to run it with the changes, remove the checkpoint")]
    Finished,
    /// A followed log may have gained lines, and no file has its content any more.
    #[error(
        "no file has what {file} had any more, so its lines after the {read} bytes that were read \
         would be lost; put that log among the inputs, or add --accept-changes to go on \
         without it"
    )]
    LogMissing {
        /// The name that it had.
        file: String,
        /// How far it had been read.
        read: u64,
    },
    /// What had been written has been removed or changed.
    #[error("what was written to {file} so far has gone; remove the checkpoint to start again")]
    OutputGone {
        /// The output.
        file: String,
    },
    /// A stage has refused its state.
    #[error("stage `{stage}` cannot take its state back: {reason}")]
    State {
        /// The stage.
        stage: String,
        /// Its processor's error.
        reason: String,
    },
}
