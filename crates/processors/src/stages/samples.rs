//! What the two sample preprocessors of Sensors Data do.

use sareplay_core::{Batch, Processor, Result};

pub const FIRST_MANUAL: &str = r#"The vendor's first sample, which classifies fruit and juice.

```
in   {"properties":{"product_name":"梨汁"}}
out  {"properties":{"product_name":"梨汁","product_classify":"饮料"}}
```"#;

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

pub const SECOND_MANUAL: &str = r#"The vendor's second sample, which says whether that is eaten or drunk.

```
in   {"properties":{"product_classify":"水果"}}
out  {"properties":{"product_classify":"水果","product_type":"吃的"}}
```"#;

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
