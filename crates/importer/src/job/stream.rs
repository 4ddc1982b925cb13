//! The `stream` reader, which makes its rows up. They are the same in every run.

use std::sync::Arc;

use jiff::Timestamp;
use sareplay_converters::Value;
use sareplay_converters::date::Pattern;
use sareplay_core::{Clock, Feed, Heading};
use sareplay_engine::{BatchWait, Error, Source};
use sareplay_tables::{Kind, Table, TableWriter, cells};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Speed;
use super::document::{Node, Parsed};

const MAX_RANDOM_LEN: u64 = 1 << 20;
const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

pub struct Stream {
    columns: Vec<(Kind, Content)>,
    len: u64,
    made: u64,
    chunk_size: usize,
    heading: Arc<Heading>,
    name: Arc<str>,
}

enum Content {
    Constant(String),
    /// The bounds of a value or of a length, or the odds of false and true.
    Random(u64, u64),
}

impl Stream {
    pub fn parse(parameter: Node<'_>, speed: Speed, clock: &Clock) -> Parsed<Stream> {
        let slice: std::num::NonZero<u64> =
            parameter.need("sliceRecordCount")?.number("a count from 1")?;
        let columns = parameter.need("column")?;
        let parsed: Vec<_> =
            columns.items().into_iter().map(|it| column(it, clock)).collect::<Parsed<_>>()?;
        if parsed.is_empty() {
            return Err(columns.flaw("it is empty"));
        }
        let named = Vec::from_iter(
            parsed.iter().enumerate().map(|(index, (kind, _))| (index.to_string(), *kind)),
        );
        Ok(Stream {
            columns: parsed,
            len: slice.get().saturating_mul(speed.channels.map_or(1, u64::from)),
            made: 0,
            chunk_size: 0,
            heading: Arc::new(Table::heading(&named)),
            name: "stream".into(),
        })
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn rows(self, chunk_size: usize, shard: Option<sareplay_reader::Shard>) -> Stream {
        let own = shard.map_or(0..self.len, |shard| shard.share(self.len));
        Stream { chunk_size: chunk_size.max(1), made: own.start, len: own.end, ..self }
    }

    fn write_row(&self, out: &mut TableWriter) {
        let mut draws = 0_u64..;
        let mut draw = || xxh3_64_with_seed(&draws.next().unwrap_or(0).to_le_bytes(), self.made);
        for (kind, content) in &self.columns {
            let random;
            let text = match *content {
                Content::Constant(ref text) => text,
                Content::Random(low, high) => {
                    random = make_up(*kind, (low, high), &mut draw);
                    &random
                }
            };
            if *kind == Kind::Bytes {
                out.binary(text.as_bytes())
            } else {
                out.text(text.as_bytes())
            }
        }
        out.end_row();
    }
}

fn make_up(kind: Kind, (low, high): (u64, u64), draw: &mut impl FnMut() -> u64) -> String {
    if kind == Kind::Bool {
        return (draw() % (low + high).max(1) >= low).to_string();
    }
    let number = low + draw() % (high - low + 1);
    match kind {
        Kind::Long => number.to_string(),
        Kind::Number => format!("{number}.{:06}", draw() % 1_000_000),
        Kind::Date => spell_date(number as i64),
        _ => (0..number).map(|_| char::from(ALPHABET[draw() as usize % ALPHABET.len()])).collect(),
    }
}

fn spell_date(instant: i64) -> String {
    Timestamp::from_millisecond(instant).unwrap_or_default().to_string()
}

fn column(column: Node<'_>, clock: &Clock) -> Parsed<(Kind, Content)> {
    column.refuse_slips(&["type", "value", "random", "dateFormat"])?;
    let kind = match column.get("type") {
        Some(name) if name.text()?.eq_ignore_ascii_case("bytes") => Kind::Bytes,
        name => name.map_or(Ok(Kind::Text), super::txtfile::kind)?,
    };
    let format = column.text_of("dateFormat")?.unwrap_or("yyyy-MM-dd HH:mm:ss");
    let pattern =
        Pattern::java_input(format, clock.now().year()).map_err(|why| column.flaw(why))?;
    let instant = |text: &str| pattern.millisecond(text.trim(), clock.zone());
    if let Some(random) = column.get("random") {
        let bound =
            |text: &str| if kind == Kind::Date { instant(text) } else { text.trim().parse().ok() };
        let bounds =
            random.text()?.split_once(',').and_then(|(low, high)| bound(low).zip(bound(high)));
        let most =
            if matches!(kind, Kind::Text | Kind::Bytes) { MAX_RANDOM_LEN as i64 } else { i64::MAX };
        return match bounds {
            Some((low @ 0.., high @ 0..))
                if high <= most && (low <= high || kind == Kind::Bool) =>
            {
                Ok((kind, Content::Random(low as u64, high as u64)))
            }
            _ => Err(random
                .flaw("expected two bounds, the lower first and none negative, as in \"1,10\"")),
        };
    }
    let value =
        column.member("value").ok_or_else(|| column.flaw("a column needs `value` or `random`"))?;
    let text = value.text()?;
    let checked = match kind {
        Kind::Bytes => Ok(text.to_owned()),
        Kind::Date => (instant(text).map(spell_date))
            .ok_or_else(|| Value::from(text).unexpected(&format!("a date such as {format}"))),
        _ => cells::read(text.into(), kind, clock.zone()).map(|_| text.to_owned()),
    };
    checked.map(|text| (kind, Content::Constant(text))).map_err(|why| value.flaw(why))
}

impl Source for Stream {
    fn fill(&mut self, feed: &mut Feed, _: BatchWait) -> Result<bool, Error> {
        let mut out = TableWriter { bytes: std::mem::take(&mut feed.bytes) };
        out.bytes.clear();
        feed.first_line = self.made + 1;
        while self.made < self.len && out.bytes.len() < self.chunk_size {
            self.write_row(&mut out);
            (self.made, feed.lines) = (self.made + 1, feed.lines + 1);
        }
        (feed.bytes, feed.file, feed.heading) =
            (out.bytes, Arc::clone(&self.name), Some(Arc::clone(&self.heading)));
        Ok(feed.lines > 0)
    }
}
