//! The inputs that a reader has yet to read. An archive gives way to its members when its turn comes.

use std::collections::VecDeque;
use std::time::Duration;
use std::{io, mem, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use encoding_rs::Encoding;
use sareplay_engine::Error;

use crate::archive::{Archive, ArchiveStream, Member};
use crate::decode::{self, Content, Text};
use crate::mapped::Mapped;
use crate::pipe::{self, Piped};
use crate::stream::{self, Stream};
use crate::window::{Buffered, Window};
use crate::{DotFiles, InputFile, Mapping, Progress, Signature, ahead};

/// How often to return while an input is being opened.
const HEARTBEAT: Duration = Duration::from_millis(100);

pub struct Queue {
    entries: VecDeque<Entry>,
    pub encoding: &'static Encoding,
    pub mapping: Mapping,
    pub progress: Progress,
    /// How many of the first entries are unpacked before their turn.
    pub unpacked_at_once: usize,
    /// Whether mapped text is populated here, and not by the workers.
    pub populates: bool,
}

struct Entry {
    name: String,
    first_line: u64,
    /// How many archives it is inside.
    depth: usize,
    state: io::Result<State>,
}

/// How far an input has been opened.
enum State {
    Input(InputFile),
    Member(Member),
    /// A thread waits for the first bytes of a pipe, or copies an archive.
    Waiting(Receiver<io::Result<State>>),
    ArchiveStream(ArchiveStream),
    Members(Vec<Member>),
    Open(Box<dyn Window>),
}

pub enum Next {
    Open { name: String, first_line: u64, window: Box<dyn Window> },
    NotYet,
    End,
}

impl Queue {
    pub fn new(inputs: Vec<InputFile>) -> Queue {
        let entry = |input: InputFile| Entry {
            name: input.to_string(),
            first_line: if let InputFile::Part(part) = &input { part.first_line } else { 1 },
            depth: 0,
            state: Ok(State::Input(input)),
        };
        Queue {
            entries: inputs.into_iter().map(entry).collect(),
            encoding: encoding_rs::UTF_8,
            mapping: Mapping::default(),
            progress: Progress::default(),
            unpacked_at_once: 0,
            populates: true,
        }
    }

    pub fn next(&mut self) -> Result<Next, Error> {
        loop {
            self.start_unpacking();
            let Some(Entry { name, first_line, depth, state }) = self.entries.pop_front() else {
                return Ok(Next::End);
            };
            let mut is_waiting = false;
            let state = match state.map_err(|cause| Error::read(&name, cause))? {
                State::Open(window) => return Ok(Next::Open { name, first_line, window }),
                State::Members(members) => {
                    for member in members.into_iter().rev() {
                        let (name, state) = (member.name_within(&name), Ok(State::Member(member)));
                        self.entries.push_front(Entry {
                            name,
                            first_line,
                            depth: depth + 1,
                            state,
                        });
                    }
                    continue;
                }
                State::Input(input) => self.open_input(input),
                State::Member(member) => self.open_member(&member),
                State::ArchiveStream(archive) => in_background(move || {
                    let mut members = archive.into_file()?.members(DotFiles::Skip, depth)?;
                    // The copying has counted as progress.
                    members.iter_mut().for_each(|member| member.packed_len = 0);
                    Ok(State::Members(members))
                }),
                State::Waiting(answer) => match answer.recv_timeout(HEARTBEAT) {
                    Ok(state) => state,
                    Err(RecvTimeoutError::Timeout) => {
                        is_waiting = true;
                        Ok(State::Waiting(answer))
                    }
                    Err(RecvTimeoutError::Disconnected) => {
                        Err(io::Error::other("opening it has failed"))
                    }
                },
            };
            self.entries.push_front(Entry { name, first_line, depth, state });
            if is_waiting {
                return Ok(Next::NotYet);
            }
        }
    }

    fn start_unpacking(&mut self) {
        let mut entries = mem::take(&mut self.entries);
        for entry in entries.iter_mut().take(self.unpacked_at_once) {
            entry.state = match &entry.state {
                Ok(State::Input(input)) if is_compressed(input) => self.open_input(input.clone()),
                Ok(State::Member(member)) => self.open_member(member),
                _ => continue,
            };
        }
        self.entries = entries;
    }

    fn open_input(&self, input: InputFile) -> io::Result<State> {
        let (encoding, progress) = (self.encoding, self.progress.clone());
        if input.size().is_none() {
            return in_background(move || match pipe::open(input.open()?, encoding, progress)? {
                Piped::Text(pipe) => Ok(open(Stream::Live(pipe))),
                Piped::Archive(archive) => Ok(State::ArchiveStream(archive)),
            });
        }
        if let Some(mapped) = Mapped::open(&input, self.mapping, encoding, &progress)? {
            return Ok(State::Open(Box::new(mapped.populating(self.populates))));
        }
        if let InputFile::File(_) | InputFile::Copy { .. } = input
            && let Some(archive) = Archive::open(input.open()?)?
        {
            return archive.members(DotFiles::Skip, 0).map(State::Members);
        }
        let reads_ahead = self.unpacked_at_once > 0 && is_compressed(&input);
        self.state_of(stream::open_finished(&input, encoding, progress)?, reads_ahead)
    }

    fn open_member(&self, member: &Member) -> io::Result<State> {
        self.progress.add(member.packed_len as usize);
        let content = decode::identify(member.open()?, self.encoding, Some(&member.expansion))?;
        self.state_of(content, self.unpacked_at_once > 0)
    }

    fn state_of(&self, content: Content, reads_ahead: bool) -> io::Result<State> {
        Ok(match content {
            Content::Archive(archive) => State::ArchiveStream(archive),
            Content::Text(Text { bytes, encoding }) if reads_ahead => {
                let bytes = ahead::read(bytes, self.unpacked_at_once)?;
                open(Stream::Finished(Text { bytes, encoding }))
            }
            Content::Text(text) => open(Stream::Finished(text)),
        })
    }
}

fn open(stream: Stream) -> State {
    State::Open(Box::new(Buffered::new(stream)))
}

/// An input that cannot be opened will say so in its turn.
fn is_compressed(input: &InputFile) -> bool {
    let signature = || input.open().and_then(|file| Signature::of_file(&file));
    input.is_repeatable() && matches!(signature(), Ok(Some(Signature::Packed(_))))
}

fn in_background(work: impl FnOnce() -> io::Result<State> + Send + 'static) -> io::Result<State> {
    let (sender, answer) = crossbeam_channel::bounded(1);
    // If nobody listens, the run has already ended.
    thread::Builder::new().name("open".to_owned()).spawn(move || drop(sender.send(work())))?;
    Ok(State::Waiting(answer))
}
