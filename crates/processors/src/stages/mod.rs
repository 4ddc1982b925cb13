//! The built-in stages, one a file. They use only what users' processors can.

mod convert;
mod drop;
mod map;
mod remove;
mod rename;
mod samples;
mod set;

use crate::Registry;

pub fn register(registry: Registry) -> Registry {
    registry
        .add("convert", convert::Convert::concurrency, convert::Convert::new)
        .parallel("drop", |_| Ok(drop::Drop))
        .parallel("map", |settings| settings.parse::<map::Map>())
        .parallel("remove", |settings| settings.parse::<remove::Remove>())
        .parallel("rename", rename::Rename::new)
        .parallel("set", |settings| settings.parse::<set::Set>())
        .parallel("SamplePreProcessor", |_| Ok(samples::SamplePreProcessor))
        .parallel("SamplePreProcessor2", |_| Ok(samples::SamplePreProcessor2))
}
