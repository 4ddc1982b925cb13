use std::fmt::Display;

use bumpalo::collections::String as BumpString;
use sareplay_parser::string;

use crate::chunk::{Context, Row};
use crate::edits::{Editor, Version};
use crate::fields::GridRow;
use crate::object::Indexed;
use crate::{AsPath, Clock, FromJson, Json, Kind, Origin, ToJson, Value, ValueError};

/// The HTTP request that brought a record. For a file it is what `--request` says, or unknown.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// The `project` in the URL.
    pub project: Option<String>,
    /// The import token in the URL.
    pub token: Option<String>,
    /// The `User-Agent` header.
    pub user_agent: Option<String>,
    /// The `Cookie` header.
    pub cookie: Option<String>,
    /// The sender's address.
    pub ip: Option<String>,
    /// When it arrived, in milliseconds since the epoch.
    pub time: Option<i64>,
    /// Whether it came to `/debug`.
    #[serde(skip)]
    pub is_debug: bool,
    /// Whether it must leave no trace. A stage with effects outside the chain should look at this.
    #[serde(skip)]
    pub is_dry_run: bool,
    /// Whether it really brought the record, and is not what `--request` says.
    #[serde(skip)]
    #[doc(hidden)]
    pub is_received: bool,
}

impl Request {
    /// Sets the field called `key`, as `--request` does. A `time` is milliseconds since the epoch,
    /// or text such as `2025-01-01T08:00:00Z`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let field = match key {
            "project" => &mut self.project,
            "token" => &mut self.token,
            "user_agent" => &mut self.user_agent,
            "cookie" => &mut self.cookie,
            "ip" => &mut self.ip,
            "time" => {
                let of_date = || value.parse().ok().map(jiff::Timestamp::as_millisecond);
                let time = value.parse().ok().or_else(of_date);
                self.time =
                    Some(time.ok_or("a time is milliseconds since the epoch, or as for --now")?);
                return Ok(());
            }
            _ => return Err("the keys are project, token, user_agent, cookie, ip and time"),
        };
        *field = Some(value.to_owned());
        Ok(())
    }
}

/// One record of a batch: the counterpart of Sensors Data's `RecordHandler`.
///
/// A field is named by its [path](crate::path), as text or as a [`Path`](crate::Path), which is quicker
/// unless the text is a literal. Whatever is read stays valid for the whole batch and
/// keeps its value, so a record can be changed while holding what was read from it. Where an
/// object repeats a key, the last one is read, and setting or removing it takes out the others.
///
/// A clone starts from the same changes and then goes its own way, to be sent as one more record.
/// Remove its `_track_id`, or the server may take it for a repeat of the first.
pub struct Record<'a> {
    context: &'a Context<'a>,
    position: usize,
    row: &'a Row,
    /// The newest of its edits.
    newest: u32,
    cells: GridRow<'a>,
}

impl Clone for Record<'_> {
    fn clone(&self) -> Self {
        Record { cells: GridRow::default(), ..*self }
    }
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub(crate) fn new(context: &'a Context<'a>, position: usize) -> Record<'a> {
        let row = context.row(position);
        Record {
            context,
            position,
            row,
            newest: row.version.newest,
            cells: context.chunk.cells(row),
        }
    }

    #[inline]
    fn version(&self) -> Version {
        Version { newest: self.newest, ..self.row.version }
    }

    /// The value at `path`, of whatever type.
    #[inline(always)]
    pub fn value(&self, path: &(impl AsPath + ?Sized)) -> Option<Value<'a>> {
        self.context.chunk.value((&self.row.version.root, self.newest), self.cells, path)
    }

    /// The text at `path`, or `None` if there is no string there.
    #[inline(always)]
    pub fn str(&self, path: &(impl AsPath + ?Sized)) -> Option<&'a str> {
        let quoted = self.value(path).filter(|value| value.kind() == Kind::String)?.json();
        Some(string::plain(quoted).unwrap_or_else(|| Record::unescape(self.scratch(), quoted)))
    }

    fn unescape(scratch: &'a bumpalo::Bump, quoted: &str) -> &'a str {
        let mut text = BumpString::with_capacity_in(quoted.len(), scratch);
        text.extend(string::chars(quoted));
        text.into_bump_str()
    }

    /// The value at `path` as a `T`, or `None` if it is absent or `null`. A value of another
    /// type, or a number that does not fit, is an error.
    #[inline]
    pub fn get<T: FromJson<'a>>(
        &self,
        path: &(impl AsPath + ?Sized),
    ) -> Result<Option<T>, ValueError> {
        let value = self.value(path).filter(|value| value.kind() != Kind::Null);
        value.map(T::from_json).transpose().map_err(|error| error.at(path.text()))
    }

    /// Sets the field at `path`. A new field goes last in its object, and objects on the way that
    /// are absent or `null` are made. Any other value on the way is an error.
    #[inline]
    pub fn set(
        &mut self,
        path: &(impl AsPath + ?Sized),
        value: impl ToJson,
    ) -> Result<(), ValueError> {
        let field = self.context.handle(path);
        self.edit(
            #[inline(always)]
            |editor| editor.set(field, &value),
        )
        .map_err(|error| error.at(path.text()))
    }

    /// Removes the field at `path`, and says whether it was there.
    #[inline]
    pub fn remove(&mut self, path: &(impl AsPath + ?Sized)) -> bool {
        let field = self.context.handle(path);
        self.edit(
            #[inline(always)]
            |editor| editor.remove(field),
        )
    }

    #[inline(always)]
    fn edit<T>(&mut self, edit: impl FnOnce(&mut Editor<'_, 'a>) -> T) -> T {
        self.context.edit((&self.row.version.root, &mut self.newest), &mut self.cells, edit)
    }

    /// The whole record, with the changes made to it so far.
    pub fn current(&self) -> Value<'a> {
        self.context.chunk.whole(self.version())
    }

    /// Whether the object that has the field at `path` has its key more than once.
    #[inline]
    pub fn repeats(&self, path: &(impl AsPath + ?Sized)) -> bool {
        let field = self.context.handle(path);
        // A record that repeats the key of a column has no cells.
        self.cells.get(field.column).is_none()
            && self.context.chunk.repeats(self.version(), field.id)
    }

    /// Room for text that lasts as long as the batch.
    #[doc(hidden)]
    #[inline]
    pub fn scratch(&self) -> &'a bumpalo::Bump {
        self.context.chunk.scratch()
    }

    /// The whole record, for a quick walk over its members.
    #[doc(hidden)]
    #[inline]
    pub fn indexed(&self) -> Indexed<'a> {
        self.context.chunk.indexed(self.version())
    }

    /// The same for the field at `path`.
    #[doc(hidden)]
    #[inline]
    pub fn indexed_at(&self, path: &(impl AsPath + ?Sized)) -> Option<Indexed<'a>> {
        let value = self.value(path)?;
        Some(self.context.chunk.with_place(self.version(), value))
    }

    /// A number that stands in for randomness. In finite input it derives from the record as it was
    /// read and from its origin, so that each run has the same. In live input it is random.
    #[doc(hidden)]
    pub fn seed(&self) -> u128 {
        self.context.chunk.seed(self.position)
    }

    /// What was worked out for an ordered stage that asked for it.
    #[doc(hidden)]
    #[inline]
    pub fn digest(&self) -> crate::Digest {
        self.context.digests()[self.position]
    }

    /// The whole record as this stage was given it.
    pub fn original(&self) -> Value<'a> {
        self.context.chunk.whole(self.row.version)
    }

    /// The value at `path` before any stage, in this record or the one that it was derived from.
    pub fn value_as_read(&self, path: &(impl AsPath + ?Sized)) -> Option<Value<'a>> {
        self.context.chunk.value_as_read(self.row.input, path)
    }

    /// The text of the envelope before the record and after it, which is written as it was read.
    #[doc(hidden)]
    pub fn envelope(&self) -> [&'a str; 2] {
        self.context.chunk.envelope(self.row.input)
    }

    /// Passes the record on as it is now. It may be changed and sent again.
    #[inline(always)]
    pub fn send(&self) {
        self.context.outbox().send(self.position, &self.row.version.root, self.newest);
    }

    /// Passes on other records in this one's place: `json` is an object or an array of objects.
    pub fn send_json(&self, json: &str) -> Result<(), ValueError> {
        let json = Json::parse(json)?;
        let records = match json.value().kind() {
            Kind::Array => json.value().elements().collect(),
            _ => vec![json.value()],
        };
        if let Some(&other) = records.iter().find(|record| record.kind() != Kind::Object) {
            return Err(ValueError::expected("an object to send", other));
        }
        let versions: Result<Vec<_>, _> = records
            .into_iter()
            .map(|record| self.clone().edit(|editor| editor.replace(record)))
            .collect();
        for version in versions? {
            self.context.outbox().send_replacement(self.position, version);
        }
        Ok(())
    }

    /// Puts the record, as its source had it, in the rejects file. Everything that this or any
    /// other stage has sent for it is withheld.
    pub fn reject(self, reason: impl Display) {
        self.context.outbox().reject(self.position, reason.to_string());
    }

    /// Where the record, or the one that it was derived from, was read.
    pub fn origin(&self) -> Origin<'a> {
        self.context.chunk.origin(self.row.input)
    }

    /// How often the input had been read through before, in a run that loops it.
    #[doc(hidden)]
    pub fn lap(&self) -> u64 {
        self.context.chunk.feed().lap
    }

    /// The request that brought the record.
    pub fn request(&self) -> &'a Request {
        self.context.chunk.request(self.row.input)
    }

    /// The run's time and zone.
    #[inline]
    pub fn clock(&self) -> &'a Clock {
        self.context.clock
    }
}
