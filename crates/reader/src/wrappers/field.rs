//! Takes the record out of the object that a log shipper such as Filebeat has put around it.

use bytes::Bytes;
use sareplay_core::framing::without_debris;
use sareplay_core::{Path, Unreadable, path, reject};
use sareplay_parser::{Document, Line, unescape_line};

use super::{lines, unread_in_reject};

/// Appends a line for each of `text`: what its field at `path` holds.
pub fn unwrap(
    text: Bytes,
    path: &Path,
    document: &mut Document,
    out: &mut Vec<u8>,
    unreadable: &mut Vec<(u32, Unreadable)>,
) {
    let keys = Vec::from_iter(path::segments(path).map(|key| path::unescape(key).into_owned()));
    let mut field = Field { path, keys, out, unreadable };
    match document.load(text) {
        Ok(()) => {
            for (number, &line) in (0..).zip(document.lines()) {
                if !field.add_content(document, line) {
                    field.add_alone(number, document.text()[line.span.range()].as_bytes());
                }
                field.out.push(b'\n');
            }
            document.unload();
        }
        Err(not_utf8) => {
            for (number, line) in (0..).zip(lines(&not_utf8)) {
                field.add_alone(number, line);
                field.out.push(b'\n');
            }
        }
    }
}

struct Field<'a> {
    path: &'a str,
    keys: Vec<String>,
    out: &'a mut Vec<u8>,
    unreadable: &'a mut Vec<(u32, Unreadable)>,
}

impl Field<'_> {
    /// Says whether `line` has the field, with text, an object or an array in it.
    #[inline]
    fn add_content(&mut self, document: &Document, line: Line) -> bool {
        let (mut container, mut value) = (line.root, line.span);
        for key in &self.keys {
            let object = container.filter(|&it| document.is_object(it));
            let Some(member) = object.and_then(|it| document.find(it, key)) else { return false };
            (container, value) = (member.container, member.value);
        }
        match document.text()[value.range()].as_bytes() {
            [b'"', content @ .., b'"'] => unescape_line(content, self.out).is_some(),
            json if container.is_some() => {
                self.out.extend_from_slice(json);
                true
            }
            _ => false,
        }
    }

    /// For a line that is not a plain object with the field.
    #[cold]
    fn add_alone(&mut self, number: u32, line: &[u8]) {
        let held = unread_in_reject(line);
        let bare = without_debris(held.as_deref().unwrap_or(line)).trim_ascii();
        let mut document = Document::default();
        let loaded = document.load(Bytes::copy_from_slice(bare)).ok();
        if let Some(&own) = loaded.and_then(|()| document.lines().first())
            && let Some(object) = own.root.filter(|&root| document.is_object(root))
            && reject::held_by(bare).is_none()
        {
            if self.add_content(&document, own) {
                return;
            }
            // Plain logs may lie among the wrapped ones.
            if ["distinct_id", "item_id"].iter().all(|key| document.find(object, key).is_none()) {
                let reason = format!("the line has no text in `{}`; check --unwrap", self.path);
                return self.unreadable.push((number, Unreadable { reason, raw: bare.to_vec() }));
            }
        }
        self.out.extend_from_slice(line);
    }
}
