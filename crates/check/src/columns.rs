//! The rules that take more than one record: a property keeps its first type and its first spelling.

use std::sync::Arc;

use foldhash::HashMap;
use sareplay_report::findings::Finding;
use sareplay_sensors::{Limits, Property, PropertyType, Rule};
use serde::{Deserialize, Serialize};

use crate::groups::Sightings;

/// Ten times what a server allows, so `too_many_properties` has been found long before.
const MAX_COLUMNS: usize = 20_000;

/// The values that one property has had, by type.
#[derive(Default, Deserialize, Serialize)]
pub struct Usage([Sightings; PropertyType::ALL.len()]);

impl Usage {
    #[inline]
    pub fn of(&mut self, found: PropertyType) -> &mut Sightings {
        &mut self.0[found as usize]
    }

    pub fn is_idle(&self) -> bool {
        self.0.iter().all(|seen| seen.count == 0)
    }

    /// The types that have been met, from the first.
    fn in_order(&self) -> Vec<(PropertyType, &Sightings)> {
        let mut types = Vec::from_iter(
            PropertyType::ALL.into_iter().zip(&self.0).filter(|(_, seen)| seen.count > 0),
        );
        types.sort_by_key(|(_, seen)| seen.examples.first_rank());
        types
    }
}

#[derive(Deserialize, Serialize)]
struct Column {
    table: Arc<(String, String)>,
    path: String,
    /// The type of a preset or of a planned property is not that of its first value, and each record is judged by it already.
    has_own_type: bool,
    usage: Usage,
}

impl Column {
    fn all(&self) -> Sightings {
        let mut all = Sightings::default();
        self.usage.0.iter().for_each(|seen| all.absorb(&mut seen.clone()));
        all
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Columns {
    columns: Vec<Column>,
    /// By table and path.
    #[serde(skip)]
    by_name: HashMap<(Arc<(String, String)>, String), usize>,
}

impl Columns {
    /// The number of the column for `property`, unless there are too many.
    pub fn number(&mut self, property: &Property) -> Option<usize> {
        self.number_of(&property.table, property.path(), property.fixed_type.is_some())
    }

    fn number_of(
        &mut self,
        table: &Arc<(String, String)>,
        path: String,
        has_own_type: bool,
    ) -> Option<usize> {
        let key = (Arc::clone(table), path);
        if !self.by_name.contains_key(&key) && self.columns.len() < MAX_COLUMNS {
            self.by_name.insert(key.clone(), self.columns.len());
            let (table, path) = key.clone();
            self.columns.push(Column { table, path, has_own_type, usage: Usage::default() });
        }
        self.by_name.get(&key).copied()
    }

    /// Adds the columns of the records that follow.
    pub fn absorb_all(&mut self, later: Columns) {
        for Column { table, path, has_own_type, mut usage } in later.columns {
            let number = self.number_of(&table, path, has_own_type);
            self.absorb(number, &mut usage);
        }
    }

    pub fn absorb(&mut self, number: Option<usize>, part: &mut Usage) {
        let mut uncounted = Usage::default();
        let usage = number.map_or(&mut uncounted, |number| &mut self.columns[number].usage);
        usage.0.iter_mut().zip(&mut part.0).for_each(|(total, seen)| total.absorb(seen));
    }

    pub fn into_findings(mut self, limits: &Limits) -> Vec<Finding> {
        self.columns
            .sort_by_cached_key(|column| (column.all().examples.first_rank(), column.path.clone()));
        let (mut findings, mut spellings, mut sizes) =
            (Vec::new(), HashMap::default(), HashMap::default());
        for column in &self.columns {
            let mut find = |rule, detail, seen: Sightings| {
                findings.push(seen.into_finding(rule, column.path.clone(), Some(detail)))
            };
            let first: &Column = spellings
                .entry((&column.table, column.path.to_ascii_lowercase()))
                .or_insert(column);
            // A plan's spelling is the first, and each record is judged by it already.
            if first.path != column.path && !(first.has_own_type && column.has_own_type) {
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
            if column.has_own_type {
                continue;
            }
            let types = column.usage.in_order();
            let Some(((fixed, since), others)) = types.split_first() else { continue };
            for &(found, seen) in others {
                if let Some(rule) = fixed.conflict(found) {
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
