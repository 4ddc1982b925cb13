//! The subcommands of FormatImporter.

mod arguments;
mod cell;
mod csv;
mod exported;
mod files;
mod flags;
mod json;
mod mapper;
mod nginx;
mod pinyin;
mod plan;
mod sql;
mod survey;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use sareplay_engine::Error;

pub use self::flags::Common;
use self::flags::{
    Csv, CsvAdditions, Event, Exported, Identities, Item, Json, MySql, MySqlAdditions, Nginx,
    Oracle, Refinements, SHORTS, Signup, User,
};
pub use self::plan::{Column, DisplayNames, Plan};
use crate::ReadContext;
use crate::names::check_name;

/// One command line of FormatImporter.
pub struct Import {
    /// The flags that every subcommand has.
    pub common: Common,
    /// The `@conf` files that it was read from.
    pub conf_files: Vec<PathBuf>,
    /// The flags that decide what the records are, as text that differs when they do.
    pub settings: String,
    what: What,
}

enum What {
    Rows(Box<(Origin, Records, Identities, Refinements)>),
    Exported(Box<(Exported, Refinements)>),
    Json(Json),
}

enum Origin {
    Csv(Csv, CsvAdditions),
    Nginx(Nginx),
    MySql(MySql, MySqlAdditions),
    Oracle(Oracle),
}

enum Records {
    Event(Event),
    Profile(User),
    Item(Item),
    Signup(Signup),
}

/// A part of a subcommand's name, what it says in the help, and its flags.
type Group = (&'static str, &'static str, fn(Command) -> Command);

const ORIGINS: [Group; 4] = [
    ("csv", "a CSV, XLSX or Parquet file", Csv::augment_args),
    ("nginx", "an nginx log", Nginx::augment_args),
    ("mysql", "a MySQL query", MySql::augment_args),
    ("oracle", "an Oracle query", Oracle::augment_args),
];

const RECORDS: [Group; 4] = [
    ("event", "Events", Event::augment_args),
    ("profile", "Users' properties", User::augment_args),
    ("item", "Items", Item::augment_args),
    ("signup", "Links of login IDs to anonymous ones", Signup::augment_args),
];

impl Import {
    /// Reads `words`, the subcommand first. `command` is what the subcommands go under, and `more`
    /// adds the caller's own flags to each. Those come back in the matches.
    pub fn parse(
        words: &[String],
        folder: &Path,
        mut command: Command,
        more: impl Fn(Command) -> Command,
    ) -> Result<(Import, ArgMatches), clap::Error> {
        let (mut words, mut conf_files) = (words.to_vec(), Vec::new());
        let mut own_flags = Vec::new();
        command =
            command.no_binary_name(true).subcommand_required(true).arg_required_else_help(true);
        for mut subcommand in subcommands() {
            if words.first().is_some_and(|name| name == subcommand.get_name()) {
                let originals =
                    Vec::from_iter(subcommand.get_arguments().map(|it| it.get_id().clone()));
                if subcommand.get_name() != "json" {
                    let about = subcommand.get_about().cloned().unwrap_or_default();
                    subcommand = match subcommand.get_name().split_once('_') {
                        Some(("csv", _)) => CsvAdditions::augment_args(subcommand),
                        Some(("mysql", _)) => MySqlAdditions::augment_args(subcommand),
                        _ => subcommand,
                    };
                    if has_users(subcommand.get_name()) {
                        subcommand = Identities::augment_args(subcommand);
                    }
                    subcommand = Refinements::augment_args(subcommand).about(about);
                }
                own_flags.extend(subcommand.get_arguments().map(|flag| flag.get_id().to_string()));
                subcommand = more(subcommand).mut_args(show_short);
                let respelt;
                (respelt, conf_files) =
                    arguments::respell(&subcommand, &originals, &words[1..], folder)
                        .map_err(|why| clap::Error::raw(ErrorKind::Io, why + "\n"))?;
                words.splice(1.., respelt);
            }
            command = command.subcommand(subcommand.args_override_self(true));
        }
        let (name, matches) =
            command.try_get_matches_from(words)?.remove_subcommand().expect("it is required");
        let what = match name.split_once('_') {
            None if name == "exported" => What::Exported(Box::new((
                Exported::from_arg_matches(&matches)?,
                Refinements::from_arg_matches(&matches)?,
            ))),
            None => What::Json(Json::from_arg_matches(&matches)?),
            Some((origin, records)) => What::Rows(Box::new((
                Origin::new(origin, &matches)?,
                Records::new(records, &matches)?,
                if has_users(&name) {
                    Identities::from_arg_matches(&matches)?
                } else {
                    Identities::default()
                },
                Refinements::from_arg_matches(&matches)?,
            ))),
        };
        let settings = name + &describe(&own_flags, &matches);
        Ok((
            Import { common: Common::from_arg_matches(&matches)?, conf_files, settings, what },
            matches,
        ))
    }

    /// The same, for `words` that have only the import's own flags.
    pub fn from_words(words: &[String], folder: &Path) -> Result<Import, Error> {
        match Import::parse(words, folder, Command::new("import"), |command| command) {
            Ok((import, _)) => Ok(import),
            Err(error) => {
                Err(Error::setting(error.to_string().trim_start_matches("error: ").trim_end()))
            }
        }
    }

    /// Looks at the input, and settles what becomes of each column. No record is made yet.
    pub fn plan(&self, context: ReadContext<'_>) -> Result<Plan, Error> {
        let project = self.common.project.as_deref().filter(|name| !name.is_empty());
        project
            .map(check_name)
            .transpose()
            .map_err(|why| Error::setting(format!("--project: {why}")))?;
        let (origin, records, Identities { identity }, refinements) = match &self.what {
            What::Json(flags) => return json::plan(flags, project, context),
            What::Exported(all) => return exported::plan(&all.0, &all.1, project, context),
            What::Rows(all) => &**all,
        };
        let roles = records.roles().into_iter().map(|(_, column)| column);
        let roles = Vec::from_iter(roles.chain(identity.iter().map(|(_, column)| &**column)));
        let table = match origin {
            Origin::Csv(flags, additions) => csv::open(flags, additions, records, &roles, context)?,
            Origin::Nginx(flags) => nginx::open(flags, records, &roles, context)?,
            Origin::MySql(flags, additions) => sql::open_mysql(flags, additions, context)?,
            Origin::Oracle(flags) => sql::open_oracle(flags, context)?,
        };
        plan::make(table, records, identity, refinements, project, context)
    }

    /// Whether it takes the types of columns from a tracking plan.
    pub fn reads_tracking_plan(&self) -> bool {
        matches!(self.what, What::Exported(_))
    }
}

fn has_users(subcommand: &str) -> bool {
    subcommand.ends_with("_event") || subcommand.ends_with("_profile")
}

/// The values of those `flags` that have a say in what the records are.
fn describe(flags: &[String], matches: &ArgMatches) -> String {
    const OF_THE_RUN: [&str; 12] = [
        "url",
        "output_file",
        "skip_cnt",
        "quit_on_error",
        "debug",
        "log_level",
        "user",
        "username",
        "password",
        "web_url",
        "ssl_mode",
        "ssl_ca",
    ];
    let is_given = |flag: &str| matches.value_source(flag) == Some(ValueSource::CommandLine);
    let flags = flags.iter().filter(|flag| !OF_THE_RUN.contains(&flag.as_str()) && is_given(flag));
    let values =
        flags.map(|flag| (flag, Vec::from_iter(matches.get_raw(flag).into_iter().flatten())));
    format!("{:?}", BTreeMap::from_iter(values))
}

fn subcommands() -> Vec<Command> {
    let of_rows = ORIGINS.into_iter().flat_map(|(origin, from, add_origin)| {
        RECORDS.map(|(records, what, add_records)| {
            (
                add_origin(add_records(Command::new(format!("{origin}_{records}")))),
                format!("{what} from {from}"),
            )
        })
    });
    let json =
        (Json::augment_args(Command::new("json")), "Finished records from JSON lines".to_owned());
    let exported = (
        Exported::augment_args(Command::new("exported")),
        "The records that a server's export, or a table of ours, was made of".to_owned(),
    );
    Vec::from_iter(
        of_rows
            .chain([json, exported])
            .map(|(command, about)| Common::augment_args(command).about(about)),
    )
}

fn show_short(flag: clap::Arg) -> clap::Arg {
    let Some((short, _)) = SHORTS.iter().find(|(_, long)| flag.get_long() == Some(long)) else {
        return flag;
    };
    let help = format!("({short}) {}", flag.get_help().cloned().unwrap_or_default());
    flag.help(help)
}

impl Origin {
    fn new(name: &str, matches: &ArgMatches) -> Result<Origin, clap::Error> {
        match name {
            "csv" => Ok(Origin::Csv(
                Csv::from_arg_matches(matches)?,
                CsvAdditions::from_arg_matches(matches)?,
            )),
            "nginx" => Nginx::from_arg_matches(matches).map(Origin::Nginx),
            "mysql" => Ok(Origin::MySql(
                MySql::from_arg_matches(matches)?,
                MySqlAdditions::from_arg_matches(matches)?,
            )),
            _ => Oracle::from_arg_matches(matches).map(Origin::Oracle),
        }
    }
}

impl Records {
    fn new(name: &str, matches: &ArgMatches) -> Result<Records, clap::Error> {
        match name {
            "event" => Event::from_arg_matches(matches).map(Records::Event),
            "profile" => User::from_arg_matches(matches).map(Records::Profile),
            "item" => Item::from_arg_matches(matches).map(Records::Item),
            _ => Signup::from_arg_matches(matches).map(Records::Signup),
        }
    }

    /// The fields of a record that come from columns, each with its column. The ID is first.
    fn roles(&self) -> Vec<(&'static str, &str)> {
        let roles = match self {
            Records::Event(event) => vec![
                ("distinct_id", event.user.distinct_id_from.as_ref()),
                ("event", event.event_from.as_ref()),
                ("time", event.timestamp_from.as_ref()),
            ],
            Records::Profile(user) => vec![("distinct_id", user.distinct_id_from.as_ref())],
            Records::Item(item) => {
                vec![("item_id", Some(&item.item_id)), ("item_type", Some(&item.item_type))]
            }
            Records::Signup(ids) => {
                vec![
                    ("distinct_id", Some(&ids.login_id_from)),
                    ("original_id", Some(&ids.anonymous_id_from)),
                ]
            }
        };
        roles.into_iter().filter_map(|(field, column)| Some((field, column?.trim()))).collect()
    }
}
