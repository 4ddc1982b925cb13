//! The flags that say which records of a source are wanted.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use sareplay_plan::Input;

#[derive(Args)]
#[command(next_help_heading = "Selecting")]
pub struct Selection {
    #[command(flatten)]
    filter: Filter,

    /// Keep only the events with this name; may be repeated
    #[arg(long, value_name = "NAME")]
    event: Vec<String>,

    /// Keep only the records of the person with this ID, through signups and identities; may be repeated
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    user: Vec<String>,

    /// Drop the records before this time, such as 2025-01-01 or 2025-01-01T08:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Drop the records from this time on
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl Selection {
    pub fn apply(&self, mut input: Input) -> Input {
        input = self.event.iter().fold(input, Input::event);
        input = self.user.iter().fold(input, Input::user);
        input = self.since.iter().fold(input, Input::since);
        self.filter.apply(self.until.iter().fold(input, Input::until))
    }
}

/// The one of them that `import` has, where FormatImporter's flags have the other names.
#[derive(Args)]
pub struct Filter {
    /// Keep only the records for which this SQL expression is true, as in 'properties.price > 100'; may be repeated
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    conditions: Vec<String>,
}

impl Filter {
    pub fn apply(&self, input: Input) -> Input {
        self.conditions.iter().fold(input, Input::filter)
    }
}
