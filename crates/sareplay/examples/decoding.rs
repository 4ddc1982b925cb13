//! A command line with one more processor, which decodes `properties` into a struct.

use sareplay::{Batch, Processor, Registry, Result};

#[derive(Clone)]
struct Cents;

#[derive(serde::Deserialize)]
struct Properties {
    price: Option<f64>,
    #[serde(default)]
    tags: Vec<String>,
}

impl Processor for Cents {
    fn process(&mut self, batch: Batch) -> Result {
        for mut record in batch {
            if let Some(Properties { price: Some(price), tags }) = record.decode("properties")? {
                record.set("properties.cents", (price * 100.0).round() as i64)?;
                record.set("properties.tag_count", tags.len() as i64)?;
            }
            record.send();
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    sareplay::main(Registry::new().parallel("cents", |_| Ok(Cents)))
}
