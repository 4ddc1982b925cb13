//! What the two sample preprocessors of Sensors Data do.

use sareplay_core::{Batch, Processor, Result};

/// Classifies a product as fruit or as a drink.
#[derive(Clone)]
pub struct SamplePreProcessor;

impl Processor for SamplePreProcessor {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            match record.str("properties.product_name") {
                Some("苹果" | "梨") => record.set("properties.product_classify", "水果")?,
                Some("苹果汁" | "梨汁") => {
                    record.set("properties.product_classify", "饮料")?
                }
                _ => {}
            }
            record.send();
        }
        Ok(())
    }
}

/// Says whether a class of product is eaten or drunk.
#[derive(Clone)]
pub struct SamplePreProcessor2;

impl Processor for SamplePreProcessor2 {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            match record.str("properties.product_classify") {
                Some("水果") => record.set("properties.product_type", "吃的")?,
                Some("饮料") => record.set("properties.product_type", "喝的")?,
                _ => {}
            }
            record.send();
        }
        Ok(())
    }
}
