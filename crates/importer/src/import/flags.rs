//! FormatImporter's flags, in the groups that its subcommands are made of.

use std::path::PathBuf;

use clap::Args;
use encoding_rs::Encoding;
use sareplay_tables::sql::TlsMode;
use sareplay_tables::{Escapes, Kind, delimiter};

use crate::names::check_name;
use crate::time::Unit;

/// Options of several letters after one dash, which clap does not have.
pub const SHORTS: [(&str, &str); 15] = [
    ("-df", "distinct_id_from"),
    ("-ef", "event_from"),
    ("-ed", "event_default"),
    ("-tf", "timestamp_from"),
    ("-td", "timestamp_default"),
    ("-fm", "timestamp_format"),
    ("-pl", "property_list"),
    ("-pc", "property_list_cnames"),
    ("-uf", "url_fields"),
    ("-fp", "filter_path"),
    ("-if", "ip_from"),
    ("-ac", "add_cname"),
    ("-lv", "log_level"),
    ("-bp", "bool_property_list"),
    ("-dsn", "dsn"),
];

/// The flags that say where an import goes and when it stops.
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Common {
    /// The server's address for receiving
    #[arg(short = 'l', long, conflicts_with = "output_file")]
    pub url: Option<String>,

    /// The file to append the records to, or - for standard output
    #[arg(short = 'O', long, value_name = "FILE")]
    pub output_file: Option<PathBuf>,

    /// The project of each record that names none
    #[arg(short = 'j', long)]
    pub project: Option<String>,

    /// Pass over this many records
    #[arg(short = 'c', long, value_name = "N", default_value = "0")]
    pub skip_cnt: u32,

    /// Stop at the first rejected record
    #[arg(short = 'Q', long)]
    pub quit_on_error: bool,

    /// Have the server validate each record, and store none
    #[arg(short = 'D', long)]
    pub debug: bool,

    /// Has no effect: there is no log file, and rejects have their own
    #[arg(long, value_name = "LEVEL", ignore_case = true, hide_possible_values = true,
        value_parser = ["DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL", "NOTSET"])]
    log_level: Option<String>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct User {
    /// The column of the user's ID
    #[arg(long, value_name = "COLUMN")]
    pub distinct_id_from: Option<String>,

    /// The IDs are login IDs
    #[arg(long)]
    pub is_login: bool,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Event {
    #[command(flatten)]
    pub user: User,

    /// The column of the event's name
    #[arg(
        long,
        value_name = "COLUMN",
        required_unless_present = "event_default",
        conflicts_with = "event_default"
    )]
    pub event_from: Option<String>,

    /// The name of every event
    #[arg(long, value_name = "NAME")]
    pub event_default: Option<String>,

    /// The column of the event's time [default: the present]
    #[arg(long, value_name = "COLUMN", conflicts_with = "timestamp_default")]
    pub timestamp_from: Option<String>,

    /// The time of every event
    #[arg(long, value_name = "TIME")]
    pub timestamp_default: Option<String>,

    /// A pattern of Python's strptime [default: any date with its year first]
    #[arg(long, value_name = "PATTERN")]
    pub timestamp_format: Option<String>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Item {
    /// The column of the item's type
    #[arg(long, value_name = "COLUMN")]
    pub item_type: String,

    /// The column of the item's ID
    #[arg(long, value_name = "COLUMN")]
    pub item_id: String,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Signup {
    /// The column of the login ID
    #[arg(long, value_name = "COLUMN")]
    pub login_id_from: String,

    /// The column of the anonymous ID
    #[arg(long, value_name = "COLUMN")]
    pub anonymous_id_from: String,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Text {
    /// The file, a directory or an archive of such files, or - for standard input; it may be compressed, or hold the rejects of an import
    #[arg(short, long, value_name = "FILE")]
    pub filename: PathBuf,

    /// The columns to import, with commas between them
    #[arg(long, value_name = "COLUMNS")]
    pub property_list: Option<String>,

    /// The columns to keep as text
    #[arg(short = 'i', long, value_name = "COLUMNS")]
    pub skip_identify: Option<String>,

    /// Take a cell with this text for an empty one; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub ignore_value: Vec<String>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Csv {
    #[command(flatten)]
    pub text: Text,

    /// Characters, \t, or a backslash and a decimal code [default: whichever of , ; \t | fits]
    #[arg(long, value_name = "TEXT", value_parser = delimiter::named)]
    pub csv_delimiter: Option<String>,

    /// The quote, spelt the same way; \0 turns quoting off
    #[arg(long, value_name = "CHARACTER", default_value = "\"", value_parser = ascii)]
    pub csv_quotechar: u8,

    /// How many rows decide the types; 0 or less is all
    #[arg(long, value_name = "N", default_value = "-1")]
    pub csv_prefetch_lines: i64,

    /// The file's encoding, such as gbk [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = sareplay_reader::encoding_named)]
    pub file_encoding: Option<&'static Encoding>,

    /// The columns to split at each | into lists; may be repeated
    #[arg(long, value_name = "COLUMNS")]
    pub list_type: Vec<String>,

    /// Afterwards, make the headers the display names of their properties
    #[arg(long)]
    pub add_cname: bool,

    /// The address of the web console, for --add_cname
    #[arg(short, long, value_name = "URL")]
    pub web_url: Option<String>,

    /// The console's user
    #[arg(short, long)]
    pub username: Option<String>,

    /// That user's password
    #[arg(short, long, env = "SAREPLAY_PASSWORD", hide_env_values = true)]
    pub password: Option<String>,
}

#[derive(Args)]
#[command(rename_all = "snake_case", mut_arg("property_list", |flag| flag.required(true)))]
pub struct Nginx {
    #[command(flatten)]
    pub text: Text,

    /// The log_format of nginx.conf, as one string
    #[arg(short = 'F', long, value_name = "FORMAT")]
    pub log_format: String,

    /// The name of the property for each column of --property_list
    #[arg(long, value_name = "NAMES")]
    pub property_list_cnames: Option<String>,

    /// The variables to split as URLs
    #[arg(long, value_name = "VARIABLES", default_value = "http_referer")]
    pub url_fields: String,

    /// Pass over lines whose path starts with a match of this; may be repeated
    #[arg(long, value_name = "REGEX")]
    pub filter_path: Vec<String>,

    /// The column of an event's $ip [default: remote_addr]
    #[arg(long, value_name = "COLUMN")]
    pub ip_from: Option<String>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Sql {
    /// The query
    #[arg(short = 'q', long, required_unless_present = "filename", conflicts_with = "filename")]
    pub sql: Option<String>,

    /// A file that holds the query, or the rejects of an import to run again
    #[arg(short, long, value_name = "FILE")]
    pub filename: Option<PathBuf>,

    /// The database's user
    #[arg(short, long)]
    pub user: String,

    /// That user's password
    #[arg(short, long, env = "SAREPLAY_PASSWORD", hide_env_values = true)]
    pub password: String,

    /// The columns of 1 and 0 to import as booleans
    #[arg(long, value_name = "COLUMNS")]
    pub bool_property_list: Option<String>,

    /// If false, column names and the flags that give them are upper-cased [default: true, but false for Oracle]
    #[arg(long, value_name = "BOOL", value_parser = boolean)]
    pub case_sensitive: Option<bool>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct MySql {
    #[command(flatten)]
    pub sql: Sql,

    /// The database's host
    #[arg(short = 'i', long)]
    pub host: String,

    /// Its port
    #[arg(short = 'P', long)]
    pub port: u16,

    /// The name of the database
    #[arg(short, long, value_name = "NAME")]
    pub db: String,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Oracle {
    #[command(flatten)]
    pub sql: Sql,

    /// The connect string, such as HOST:1521/SERVICE
    #[arg(long)]
    pub dsn: String,

    /// Has no effect: text always arrives as UTF-8
    #[arg(long, value_name = "CHARSET")]
    nls_lang: Option<String>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Json {
    /// A file of records, a directory of such files, or - for standard input
    #[arg(short, long)]
    pub path: PathBuf,
}

/// What FormatImporter's events and profiles do not have.
#[derive(Args, Default)]
#[command(rename_all = "snake_case", mut_arg("distinct_id_from", |flag| flag.required_unless_present("identity")))]
pub struct Identities {
    /// An identity of ID Mapping 3 and its column, as in '$identity_mobile=phone'; may be repeated
    #[arg(long, value_name = "NAME=COLUMN", value_parser = identity)]
    pub identity: Vec<(String, String)>,
}

#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Exported {
    /// CSV, JSON lines, Parquet or XLSX: a file, a directory, an archive, or - for standard input
    #[arg(short, long, value_name = "FILE")]
    pub filename: PathBuf,

    /// Take a cell with this text for an empty one; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub ignore_value: Vec<String>,

    /// The encoding of a CSV file, such as gbk [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = sareplay_reader::encoding_named)]
    pub file_encoding: Option<&'static Encoding>,

    /// The sheet of an XLSX file [default: the one that has data]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
}

/// What FormatImporter does not have. A COLUMN is a header, or `#3` for the third.
#[derive(Args, Default)]
#[command(rename_all = "snake_case", next_help_heading = "Columns (by header, or as #3)")]
pub struct Refinements {
    /// Give a column's property another name; may be repeated
    #[arg(long, value_name = "COLUMN=NAME", value_parser = pair)]
    pub rename: Vec<(String, String)>,

    /// Read a column as string, number, bool, datetime or list; may be repeated
    #[arg(long, value_name = "COLUMN=TYPE", value_parser = typed)]
    pub column_type: Vec<(String, Kind)>,

    /// The time column counts this unit from 1970
    #[arg(long, value_name = "UNIT")]
    pub timestamp_unit: Option<Unit>,

    /// A strptime pattern for the dates in other columns, such as %d/%m/%Y
    #[arg(long, value_name = "PATTERN")]
    pub date_format: Option<String>,

    /// Which of . and , comes before decimals; the other groups thousands
    #[arg(long, value_name = "MARK", value_parser = mark)]
    pub decimal_mark: Option<char>,
}

/// What FormatImporter's `csv_` commands do not have.
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct CsvAdditions {
    /// \ if a backslash escapes, as in MySQL's INTO OUTFILE, or none [default: none, unless the file shows otherwise]
    #[arg(long, value_name = "CHARACTER", value_parser = escapes)]
    pub csv_escapechar: Option<Escapes>,

    /// The sheet of an XLSX file [default: the one that has data]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
}

/// What its `mysql_` commands do not have.
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct MySqlAdditions {
    /// DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY, as for mysql [default: PREFERRED]
    #[arg(long, value_name = "MODE")]
    pub ssl_mode: Option<TlsMode>,

    /// Verify the database's certificate against those in this PEM file
    #[arg(long, value_name = "FILE")]
    pub ssl_ca: Option<PathBuf>,
}

/// The names in a list with commas.
pub fn listed<'a>(lists: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    lists
        .into_iter()
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .collect()
}

fn ascii(text: &str) -> Result<u8, &'static str> {
    match delimiter::named(text).as_ref().map(String::as_bytes) {
        Ok(&[quote]) => Ok(quote),
        _ => Err("the quote must be one ASCII character"),
    }
}

fn escapes(text: &str) -> Result<Escapes, &'static str> {
    match text {
        r"\" | r"\\" | r"\92" => Ok(Escapes::Everywhere),
        "none" => Ok(Escapes::None),
        _ => Err(r"give '\' or none"),
    }
}

fn boolean(text: &str) -> Result<bool, String> {
    if text.is_empty() { Ok(false) } else { sareplay_tables::cells::flag(text) }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.rsplit_once('=').ok_or("put = after the column")?;
    Ok((column.trim().to_owned(), value.trim().to_owned()))
}

fn identity(text: &str) -> Result<(String, String), String> {
    let (name, column) = text.split_once('=').ok_or("put = after the name of the identity")?;
    // A shell takes `$identity_mobile` for a variable, and leaves nothing of it.
    check_name(name.trim()).map_err(|why| why + "; put single quotes around a name with $")?;
    Ok((name.trim().to_owned(), column.trim().to_owned()))
}

fn typed(text: &str) -> Result<(String, Kind), &'static str> {
    let (column, name) = pair(text)?;
    let is_offered = |kind: &Kind| {
        matches!(kind, Kind::Text | Kind::Number | Kind::Bool | Kind::Date | Kind::List)
    };
    let kind = Kind::named(&name)
        .filter(is_offered)
        .ok_or("the types are string, number, bool, datetime and list")?;
    Ok((column, kind))
}

fn mark(text: &str) -> Result<char, &'static str> {
    text.parse().ok().filter(|it| matches!(it, '.' | ',')).ok_or("give . or ,")
}
