use std::process::ExitCode;

use sareplay::{Batch, Processor, Registry, Result};
use serde::Deserialize;

/// Marks the products that are fruit. Its fields are the keys of its stage in `chain.toml`.
#[derive(Clone, Deserialize)]
#[serde(default)]
struct Fruit {
    names: Vec<String>,
}

impl Default for Fruit {
    fn default() -> Fruit {
        Fruit {
            names: vec!["苹果".to_owned()],
        }
    }
}

impl Processor for Fruit {
    fn process(&mut self, batch: Batch) -> Result {
        for mut record in batch {
            let product = record.str("properties.product_name");
            if self.names.iter().any(|name| product == Some(name)) {
                record.set("properties.product_classify", "水果")?;
            }
            // A record that is not sent is dropped.
            record.send();
        }
        Ok(())
    }
}

fn registry() -> Registry {
    Registry::new()
        .parallel("Fruit", |settings| settings.parse::<Fruit>())
        .about("Marks the products in `names` as fruit.")
}

fn main() -> ExitCode {
    sareplay::main(registry())
}

#[test]
fn an_apple_is_fruit() {
    let apple = r#"{"properties":{"product_name":"苹果"}}"#;
    let outcome = sareplay::Trial::new(Fruit::default()).run(apple).unwrap();
    assert!(outcome.records[0].contains(r#""product_classify":"水果""#));
}

/// After a change that you meant, record it with `cargo run -- test golden --accept`.
#[test]
fn golden_cases_pass() {
    sareplay::test_cases("golden", &registry());
}
