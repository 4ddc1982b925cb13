//! Takes the records on standard input through the parts of a replay. The part that is named runs
//! inside [`counted`], where `scripts/count_instructions.py` has callgrind count.

use std::hint::black_box;
use std::io::Read;

use sareplay_core::{Chunk, Clock, Path, StageId};

/// The earlier rounds teach the chunk which fields are wanted, and size its buffers.
const ROUNDS: usize = 3;

#[inline(never)]
fn counted(part: &mut dyn FnMut()) {
    part();
    // Keeps this from being a jump, after which callgrind would see no return.
    black_box(());
}

fn main() -> std::io::Result<()> {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text)?;
    let (mut chunk, clock, mut out) = (Chunk::default(), Clock::default(), Vec::new());
    let handles = ["time", "properties.price", "properties.absent"].map(Path::new);

    for round in 1..=ROUNDS {
        let run = |name: &str, part: &mut dyn FnMut()| {
            if round == ROUNDS && name == wanted { counted(part) } else { part() }
        };
        text.clone_into(&mut chunk.refill().bytes);
        run("index", &mut || chunk.parse());
        run("lookup", &mut || {
            chunk.edit_each(StageId(0), &clock, |record| {
                black_box([record.str("event"), record.str("properties.$os")]);
                black_box(handles.each_ref().map(|path| record.value(path)));
            });
        });
        run("edit", &mut || {
            chunk.edit_each(StageId(1), &clock, |record| {
                record.set("project", "staging").expect("it is text");
                record.set("properties.replayed", true).expect("properties are an object");
                record.remove("properties.$ip");
            });
        });
        out.clear();
        run("splice", &mut || chunk.write(&mut out));
        black_box(&out);
    }
    Ok(())
}
