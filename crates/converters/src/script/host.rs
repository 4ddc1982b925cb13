//! What the prelude calls in Rust: the row, the clock, and dates as text.

use std::sync::Arc;

use jiff::tz::Offset;
use rquickjs::function::Func;
use rquickjs::{Coerced, Ctx, Exception, Object, Result, Value as Js};
use sareplay_core::Clock;
use scoped_tls_hkt::scoped_thread_local;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bridge::Bridge;
use super::{Watch, lock};
use crate::date::{Moment, Pattern, timestamp};
use crate::{Row, Value, number};

scoped_thread_local!(static mut ROW: for<'a> &'a mut (dyn Row + 'a));

/// Lends `row` to the scripts that `call` runs.
pub fn with_row<T>(row: &mut dyn Row, call: impl FnOnce() -> T) -> T {
    ROW.set(row, call)
}

pub fn functions<'js>(ctx: &Ctx<'js>, clock: &Clock, watch: &Arc<Watch>) -> Result<Object<'js>> {
    let (host, watch) = (Object::new(ctx.clone())?, Arc::clone(watch));
    host.set("breach", Func::from(move |reason: String| *lock(&watch.breach) = Some(reason)))?;
    host.set("get", Func::from(get))?;
    host.set("put", Func::from(put))?;
    host.set("regex", Func::from(super::regex::compile))?;
    host.set("int", Func::from(int))?;
    host.set("random", Func::from(random))?;
    host.set(
        "double",
        Func::from(|ctx: Ctx<'_>, text: String| or_throw(&ctx, number::double(&text))),
    )?;
    let long =
        |ctx: Ctx<'_>, text: String| or_throw(&ctx, number::long(&text).map(|it| it.to_string()));
    host.set("long", Func::from(long))?;
    add_dates(&host, clock)?;
    Ok(host)
}

fn add_dates(host: &Object<'_>, clock: &Clock) -> Result<()> {
    let (year, zone, clock) = (clock.now().year(), clock.zone().clone(), clock.clone());
    host.set("now", Func::from(move || clock.millisecond()))?;
    let [of_offset, of_instant, of_format, of_parse] = std::array::from_fn(|_| zone.clone());
    let offset = move |instant: f64| {
        timestamp(instant as i64).map_or(0, |it| of_offset.to_offset(it).seconds() * 1000)
    };
    let instant = move |local: f64| {
        let datetime = Offset::UTC.to_datetime(timestamp(local as i64).ok()?);
        Moment { datetime, offset: None }.millisecond(&of_instant).filter(|_| local.is_finite())
    };
    let format = move |ctx: Ctx<'_>, pattern: String, instant: i64| {
        or_throw(&ctx, Pattern::java(&pattern).and_then(|it| it.format(instant, &of_format)))
    };
    let parse = move |ctx: Ctx<'_>, pattern: String, text: String| {
        let instant =
            or_throw(&ctx, Pattern::java_input(&pattern, year))?.millisecond(&text, &of_parse);
        let misfit = || Value::from(&*text).unexpected(&format!("a date such as {pattern}"));
        or_throw(&ctx, instant.ok_or_else(misfit))
    };
    host.set("offset", Func::from(offset))?;
    host.set("instant", Func::from(instant))?;
    host.set("format", Func::from(format))?;
    host.set("parse", Func::from(parse))
}

fn get<'js>(ctx: Ctx<'js>, Coerced(name): Coerced<String>) -> Result<Js<'js>> {
    on_row(&ctx, |row| Ok(Bridge::of(&ctx).to_js(&row.get(&name))))?
}

fn put<'js>(ctx: Ctx<'js>, name: String, value: Js<'js>) -> Result<()> {
    let value = Bridge::of(&ctx).to_value(value)?;
    on_row(&ctx, |row| row.put(&name, value))
}

fn int(ctx: Ctx<'_>, text: String) -> Result<i32> {
    let narrow = |long| i32::try_from(long).map_err(|_| format!("{long} does not fit 32 bits"));
    or_throw(&ctx, number::long(text.as_str()).and_then(narrow))
}

/// From 0 up to 1, by the row and the `salt` alone.
fn random(salt: String) -> f64 {
    let seed = if ROW.is_set() { ROW.with(|row| row.seed()) } else { 0 };
    (xxh3_64_with_seed(salt.as_bytes(), seed) >> 11) as f64 / (1_u64 << 53) as f64
}

fn on_row<T>(
    ctx: &Ctx<'_>,
    call: impl FnOnce(&mut dyn Row) -> std::result::Result<T, String>,
) -> Result<T> {
    or_throw(
        ctx,
        if ROW.is_set() { ROW.with(|row| call(row)) } else { Err("there is no row yet".into()) },
    )
}

pub fn or_throw<T>(ctx: &Ctx<'_>, result: std::result::Result<T, String>) -> Result<T> {
    result.map_err(|why| Exception::throw_message(ctx, &why))
}
