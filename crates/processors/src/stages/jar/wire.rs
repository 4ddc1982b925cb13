//! The messages between this stage and `Host.java`. Numbers are big-endian, and a text is its
//! length, or -1 for none, and then its UTF-8.

use sareplay_core::{Fatal, Record, Request, Result};

pub enum Sent<'a> {
    Original,
    Text(&'a str),
}

/// The count of records and, for each, its text and whether a new request follows.
pub fn write_batch(records: &[Record<'_>], out: &mut Vec<u8>) {
    out.clear();
    out.extend((records.len() as i32).to_be_bytes());
    let mut last: Option<&Request> = None;
    for record in records {
        write_text(Some(record.original().json()), out);
        let request = record.request();
        let is_new = last.replace(request).is_none_or(|last| !std::ptr::eq(last, request));
        out.push(is_new.into());
        if is_new {
            for text in [
                &request.project,
                &request.user_agent,
                &request.ip,
                &request.cookie,
                &request.token,
            ] {
                write_text(text.as_deref(), out);
            }
            out.extend(request.time.unwrap_or_else(|| record.clock().millisecond()).to_be_bytes());
        }
    }
}

fn write_text(text: Option<&str>, out: &mut Vec<u8>) {
    out.extend(text.map_or(-1, |text| text.len() as i32).to_be_bytes());
    out.extend_from_slice(text.unwrap_or_default().as_bytes());
}

/// A reply is the text of an exception or none, and then the index and text of each send.
pub fn read_reply<'a>(
    mut reply: &'a [u8],
    mut take: impl FnMut(usize, Sent<'a>) -> Result,
) -> Result {
    if let Some(exception) = read_text(&mut reply)? {
        return Err(exception.into());
    }
    while !reply.is_empty() {
        let index = read_number(&mut reply)? as usize;
        take(index, read_text(&mut reply)?.map_or(Sent::Original, Sent::Text))?;
    }
    Ok(())
}

fn read_number(reply: &mut &[u8]) -> Result<i32, Fatal> {
    let bytes = reply.split_off(..4).and_then(|bytes| bytes.try_into().ok());
    bytes.map(i32::from_be_bytes).ok_or_else(garbled)
}

fn read_text<'a>(reply: &mut &'a [u8]) -> Result<Option<&'a str>, Fatal> {
    let Ok(len) = usize::try_from(read_number(reply)?) else { return Ok(None) };
    reply
        .split_off(..len)
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .map(Some)
        .ok_or_else(garbled)
}

fn garbled() -> Fatal {
    Fatal("the JVM's reply is garbled".to_owned())
}
