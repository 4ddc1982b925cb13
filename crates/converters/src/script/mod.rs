//! The scripts of IfElse, on QuickJS. They have no way to reach a file or the network.

mod bridge;
mod host;
mod regex;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Runtime};
use sareplay_core::Clock;

use self::bridge::Bridge;
use crate::kinds::Convert;
use crate::param::Param;
use crate::{Fault, Row, Scope, Value};

const TIME_LIMIT: Duration = Duration::from_secs(2);
const MEMORY_LIMIT: usize = 64 << 20;
const STACK_LIMIT: usize = 512 << 10;

const PRELUDE: &str = concat!(
    "(function (host, column, param) {'use strict';",
    include_str!("names.js"),
    include_str!("text.js"),
    include_str!("numbers.js"),
    include_str!("dates.js"),
    include_str!("row.js"),
    "})"
);

pub struct Script {
    source: Source,
    /// The global scope, which lasts from row to row.
    context: Mutex<Context>,
}

struct Source {
    column: String,
    param: String,
    clock: Clock,
    watch: Arc<Watch>,
}

/// What is known of the call that is running.
#[derive(Default)]
struct Watch {
    /// Cleared by the first look at the clock, which a quick call never comes to.
    is_new: AtomicBool,
    /// A fault of the script itself, which catching it does not hide.
    breach: Mutex<Option<String>>,
}

impl Script {
    pub fn new(param: Param<'_>, scope: Scope<'_>) -> Result<Script, String> {
        for key in ["if", "value", "else", "sharedPool"] {
            param.text(key)?;
        }
        let source = Source {
            column: scope.column.to_owned(),
            param: param.0.map_or("{}", |json| json.json()).to_owned(),
            clock: scope.clock.clone(),
            watch: Arc::default(),
        };
        Ok(Script { context: Mutex::new(source.start()?), source })
    }
}

impl Source {
    fn start(&self) -> Result<Context, String> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_memory_limit(MEMORY_LIMIT);
        runtime.set_max_stack_size(STACK_LIMIT);
        let (watch, mut started) = (Arc::clone(&self.watch), Instant::now());
        runtime.set_interrupt_handler(Some(Box::new(move || {
            if watch.is_new.swap(false, Ordering::Relaxed) {
                started = Instant::now();
            }
            let is_late = started.elapsed() > TIME_LIMIT;
            if is_late {
                *lock(&watch.breach) = Some(format!("the script ran for over {TIME_LIMIT:?}"));
            }
            is_late
        })));
        let context = Context::full(&runtime).map_err(|error| error.to_string())?;
        let loaded = context.with(|ctx| self.watch.run(&ctx, || self.load(&ctx)));
        loaded.map(|()| context).map_err(|fault| fault.reason)
    }

    fn load(&self, ctx: &Ctx<'_>) -> rquickjs::Result<()> {
        let host = host::functions(ctx, &self.clock, &self.watch)?;
        let prelude: Function = ctx.eval(PRELUDE)?;
        let exports: rquickjs::Object = prelude.call((host, &*self.column, &*self.param))?;
        Bridge::store(ctx, &exports)?;
        let mut options = EvalOptions::default();
        (options.strict, options.filename) = (false, Some("sharedPool".to_owned()));
        ctx.eval_with_options::<rquickjs::Value, _>(exports.get::<_, String>("pool")?, options)?;
        Ok(())
    }
}

impl Watch {
    fn run<T>(
        &self,
        ctx: &Ctx<'_>,
        call: impl FnOnce() -> rquickjs::Result<T>,
    ) -> Result<T, Fault> {
        self.is_new.store(true, Ordering::Relaxed);
        let result = call().map_err(|error| match error {
            rquickjs::Error::Exception => describe(ctx),
            other => other.to_string().into(),
        });
        lock(&self.breach).take().map_or(result, |reason| Err(Fault { reason, is_fatal: true }))
    }
}

#[cold]
fn describe(ctx: &Ctx<'_>) -> Fault {
    let thrown = ctx.catch();
    match thrown.get::<Coerced<String>>().map(|text| text.0) {
        // With no memory left for an error, QuickJS throws null.
        Ok(text) if !thrown.is_null() && text != "InternalError: out of memory" => text.into(),
        _ => {
            let reason = format!("the script took over {} MiB of memory", MEMORY_LIMIT >> 20);
            Fault { reason, is_fatal: true }
        }
    }
}

impl Convert for Script {
    fn apply<'a>(&'a self, value: &mut Value<'a>, row: &mut dyn Row) -> Result<(), Fault> {
        let result = lock(&self.context).with(|ctx| {
            self.source.watch.run(&ctx, || host::with_row(row, || Bridge::of(&ctx).run(value)))
        });
        if let Some(result) = result? {
            value.set(result);
        }
        Ok(())
    }

    fn has_script(&self) -> bool {
        true
    }

    fn restart(&self) -> Result<(), String> {
        self.source.start().map(|context| *lock(&self.context) = context)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
