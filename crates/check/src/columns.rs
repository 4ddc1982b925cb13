//! The rules that take more than one record: a property keeps its first type and its first spelling.

use std::sync::Arc;

use foldhash::HashMap;
use sareplay_core::rules::{Limits, Property, PropertyType, Rule};

use crate::groups::Sightings;
use crate::report::Finding;

/// Ten times what a server allows, so `too_many_properties` has been found long before.
const MAX_COLUMNS: usize = 20_000;

/// The values that one property has had, by type.
#[derive(Default)]
pub struct Usage(Vec<(PropertyType, Sightings)>);

impl Usage {
    #[inline]
    pub fn of(&mut self, found: PropertyType) -> &mut Sightings {
        let index = self.0.iter().position(|(known, _)| *known == found).unwrap_or_else(|| {
            self.0.push((found, Sightings::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    pub fn is_idle(&self) -> bool {
        self.0.iter().all(|(_, seen)| seen.count == 0)
    }
}

struct Column {
    table: Arc<(String, String)>,
    path: String,
    usage: Usage,
}

impl Column {
    fn all(&self) -> Sightings {
        let mut all = Sightings::default();
        self.usage.0.iter().for_each(|(_, seen)| all.absorb(&mut seen.clone()));
        all
    }
}

#[derive(Default)]
pub struct Columns {
    columns: Vec<Column>,
    by_name: HashMap<(Arc<(String, String)>, String), usize>,
}

impl Columns {
    /// The number of the column for `property`, unless there are too many.
    pub fn number(&mut self, property: &Property) -> Option<usize> {
        let key = (Arc::clone(&property.table), property.name.clone());
        if !self.by_name.contains_key(&key) && self.columns.len() < MAX_COLUMNS {
            self.by_name.insert(key.clone(), self.columns.len());
            self.columns.push(Column {
                table: Arc::clone(&key.0),
                path: property.path(),
                usage: Usage::default(),
            });
        }
        self.by_name.get(&key).copied()
    }

    pub fn absorb(&mut self, number: Option<usize>, part: &mut Usage) {
        let mut uncounted = Usage::default();
        let usage = number.map_or(&mut uncounted, |number| &mut self.columns[number].usage);
        for (found, seen) in part.0.iter_mut().filter(|(_, seen)| seen.count > 0) {
            usage.of(*found).absorb(seen);
        }
    }

    pub fn into_findings(mut self, limits: &Limits) -> Vec<Finding> {
        for column in &mut self.columns {
            column.usage.0.sort_by_key(|(_, seen)| seen.examples.first_rank());
        }
        self.columns
            .sort_by_cached_key(|column| (column.all().examples.first_rank(), column.path.clone()));
        let (mut findings, mut spellings, mut sizes) =
            (Vec::new(), HashMap::default(), HashMap::default());
        for column in &self.columns {
            let mut find = |rule, detail, seen| {
                findings.push(Finding::new(rule, column.path.clone(), Some(detail), seen))
            };
            let first: &Column = spellings
                .entry((&column.table, column.path.to_ascii_lowercase()))
                .or_insert(column);
            if first.path != column.path {
                find(
                    Rule::CaseClash,
                    format!("{} at {}", first.path, first_place(&first.all())),
                    column.all(),
                );
            }
            let (project, size) = (&column.table.0, sizes.entry(&column.table.0).or_insert(0));
            *size += 1;
            if *size == limits.properties + 1 {
                find(
                    Rule::TooManyProperties,
                    format!("number {size} in the project {project}"),
                    column.all(),
                );
            }
            let Some(((fixed, since), others)) = column.usage.0.split_first() else { continue };
            for (found, seen) in others {
                if let Some(rule) = fixed.conflict(*found) {
                    find(
                        rule,
                        format!("{found} after {fixed} at {}", first_place(since)),
                        seen.clone(),
                    );
                }
            }
        }
        findings
    }
}

fn first_place(seen: &Sightings) -> String {
    seen.examples
        .clone()
        .into_vec()
        .first()
        .map(|example| example.place.to_string())
        .unwrap_or_default()
}
