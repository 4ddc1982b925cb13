//! The built-in stages, one a file. Each has its `MANUAL`, whose examples run as tests.

mod compute;
mod convert;
mod dedupe;
mod default;
mod derive;
mod drop;
mod explode;
mod first_seen;
#[cfg(all(unix, feature = "jar"))]
mod jar;
mod keep;
mod logagent;
mod lookup;
mod map;
mod mask_ids;
mod remove;
mod rename;
mod request;
mod sample;
mod samples;
mod set;
mod shift_time;
mod url_params;

use crate::Registry;

pub fn register(registry: Registry) -> Registry {
    let registry = registry
        .add("compute", compute::Compute::new, compute::Compute::declare)
        .about(compute::MANUAL)
        .add("convert", convert::Convert::new, convert::Convert::declare)
        .about(convert::MANUAL)
        .reading(&["fields"])
        .add("dedupe", |settings| settings.parse(), dedupe::Dedupe::declare)
        .about(dedupe::MANUAL)
        .reading(&["key"])
        .parallel("default", |settings| settings.parse::<default::Default>())
        .about(default::MANUAL)
        .parallel("derive", |settings| settings.parse::<derive::Derive>())
        .about(derive::MANUAL)
        .parallel("drop", |_| Ok(drop::Drop))
        .about(drop::MANUAL)
        .parallel("explode", |settings| settings.parse::<explode::Explode>())
        .about(explode::MANUAL)
        .reading(&["field"])
        .add("first_seen", |settings| settings.parse(), first_seen::FirstSeen::declare)
        .about(first_seen::MANUAL)
        .reading(&["key"])
        .add("keep", keep::Keep::new, keep::Keep::declare)
        .about(keep::MANUAL)
        .reading(&["within"])
        .parallel("logagent", |settings| settings.parse::<logagent::LogAgent>())
        .about(logagent::MANUAL)
        .parallel("lookup", lookup::Lookup::new)
        .about(lookup::MANUAL)
        .reading(&["from"])
        .parallel("map", |settings| settings.parse::<map::Map>())
        .about(map::MANUAL)
        .reading(&["from"])
        .add("mask_ids", mask_ids::MaskIds::new, mask_ids::MaskIds::declare)
        .about(mask_ids::MANUAL)
        .reading(&["fields"])
        .parallel("remove", remove::Remove::new)
        .about(remove::MANUAL)
        .reading(&["fields"])
        .parallel("rename", rename::Rename::new)
        .about(rename::MANUAL)
        .reading(&["fields"])
        .parallel("request", |_| Ok(request::Request))
        .about(request::MANUAL)
        .parallel("sample", sample::Sample::new)
        .about(sample::MANUAL)
        .reading(&["key"])
        .parallel("set", |settings| settings.parse::<set::Set>())
        .about(set::MANUAL)
        .parallel("shift_time", shift_time::ShiftTime::new)
        .about(shift_time::MANUAL)
        .reading(&["fields"])
        .parallel("url_params", url_params::UrlParams::new)
        .about(url_params::MANUAL)
        .reading(&["from"])
        .parallel("SamplePreProcessor", |_| Ok(samples::SamplePreProcessor))
        .about(samples::FIRST_MANUAL)
        .parallel("SamplePreProcessor2", |_| Ok(samples::SamplePreProcessor2))
        .about(samples::SECOND_MANUAL);
    #[cfg(all(unix, feature = "jar"))]
    let registry = registry.parallel("jar", jar::Jar::new).about(jar::MANUAL);
    #[cfg(all(unix, not(feature = "jar")))]
    let registry = {
        let absent = sareplay_core::NotBuilt { what: "JARs", feature: "jar" };
        registry
            .parallel::<drop::Drop>("jar", move |_| Err(absent.into()))
            .about(&absent.to_string())
    };
    registry
}
