//! The `mysql`, `postgresql` and `oracle` readers.

use regex::Regex;
use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_reader::Progress;

use super::JobSettings;
use super::document::{Node, Parsed};
use crate::sql::{Database, Prepared, Query, Results, System};

const MAX_TABLES: u32 = 10_000;

/// For each connection, its alternatives and its queries.
pub struct Queries(Vec<(Place, Vec<Query>)>);

/// A datasource is looked up only when it is needed, so rejects can be run again without it.
type Place = Result<Vec<Database>, String>;

impl Queries {
    pub fn parse(
        system: System,
        parameter: Node<'_>,
        settings: &JobSettings,
        clock: &Clock,
    ) -> Parsed<Queries> {
        parameter.refuse_slips(&[
            "username",
            "password",
            "connection",
            "column",
            "where",
            "querySql",
            "datasource",
        ])?;
        let mut connections = parameter.list("connection");
        if connections.is_empty() {
            connections.push(parameter);
        }
        let (mut all, mut count) = (Vec::new(), 0);
        for connection in connections {
            let mut place = place(connection, parameter, settings)?;
            for database in place.iter_mut().flatten() {
                if database.system != system {
                    return Err(
                        connection.flaw(format_args!("{database} is not what this reader reads"))
                    );
                }
                complete(database, parameter, clock)?;
            }
            all.push((place, queries(connection, parameter, &mut count)?));
        }
        Ok(Queries(all))
    }

    /// Starts the queries, and gives the fewest columns that any has.
    pub fn start(
        self,
        chunk_size: usize,
        progress: &Progress,
    ) -> Result<(Results, Option<usize>), Error> {
        let prepare =
            |(place, queries): (Place, _)| Prepared::new(&place.map_err(Error::Refused)?, queries);
        let prepared: Vec<_> = self.0.into_iter().map(prepare).collect::<Result<_, _>>()?;
        let width =
            prepared.iter().flat_map(|it| &it.queries).map(|(_, columns)| columns.len()).min();
        Ok((Results::start(prepared, chunk_size, progress)?, width))
    }
}

fn place(connection: Node<'_>, parameter: Node<'_>, settings: &JobSettings) -> Parsed<Place> {
    let urls = connection.list("jdbcUrl");
    if !urls.is_empty() {
        let parse = |url: Node<'_>| Database::from_url(url.text()?).map_err(|why| url.flaw(why));
        return urls.into_iter().map(parse).collect::<Parsed<_>>().map(Ok);
    }
    let name = connection.get("datasource").or(parameter.get("datasource"));
    let name =
        name.ok_or_else(|| connection.flaw("expected a `jdbcUrl` or a `datasource`"))?.text()?;
    let spelt = name.to_ascii_uppercase().replace(|it: char| !it.is_alphanumeric(), "_");
    let variable = format!("SAREPLAY_DATASOURCE_{spelt}");
    let url = settings.datasources.get(name).cloned().or_else(|| std::env::var(&variable).ok());
    Ok(url
        .ok_or_else(|| format!("give its URL with --datasource {name}=URL, or in {variable}"))
        .and_then(|url| Database::from_url(&url).map(|only| vec![only]))
        .map_err(|why| format!("the datasource `{name}`: {why}")))
}

fn complete(database: &mut Database, parameter: Node<'_>, clock: &Clock) -> Parsed<()> {
    for (key, field) in [
        ("username", &mut database.user),
        ("password", &mut database.password),
        ("selectedDatabase", &mut database.name),
    ] {
        parameter.text_of(key)?.inspect(|&text| text.clone_into(field));
    }
    let statements = parameter.list("session").into_iter().map(|it| it.text().map(String::from));
    database.session = statements.collect::<Parsed<_>>()?;
    database.zone = clock.zone().iana_name().map(String::from);
    Ok(())
}

/// `count` numbers the job's own queries.
fn queries(connection: Node<'_>, parameter: Node<'_>, count: &mut usize) -> Parsed<Vec<Query>> {
    let list =
        |key| Some(connection.list(key)).filter(|it| !it.is_empty()).unwrap_or(parameter.list(key));
    let (own, tables) = (list("querySql"), list("table"));
    // DataWorks always writes the table, and lets a query override it.
    let is_clash = !connection.list("jdbcUrl").is_empty() && !own.is_empty() && !tables.is_empty();
    if is_clash || (own.is_empty() && tables.is_empty()) {
        return Err(connection.flaw("expected either `table` or `querySql`"));
    }
    let mut queries = Vec::new();
    for sql in &own {
        *count += 1;
        queries.push(Query { name: format!("query {count}").into(), sql: sql.text()?.to_owned() });
    }
    for table in tables.into_iter().filter(|_| own.is_empty()) {
        let columns: Vec<_> =
            parameter.need("column")?.items().into_iter().map(Node::text).collect::<Parsed<_>>()?;
        let condition = parameter.text_of("where")?.filter(|text| !text.trim().is_empty());
        let condition = condition.map(|text| format!(" WHERE {text}")).unwrap_or_default();
        for name in expand(table)? {
            let sql = format!("SELECT {} FROM {name}{condition}", columns.join(", "));
            queries.push(Query { name: name.into(), sql });
        }
    }
    Ok(queries)
}

/// `t_[00-03]` is four tables.
fn expand(table: Node<'_>) -> Parsed<Vec<String>> {
    let (range, text) = (
        Regex::new(r"^(.*)\[([0-9]{1,9})-([0-9]{1,9})\](.*)$").expect("it is valid"),
        table.text()?.trim(),
    );
    let Some((_, [before, first, last, after])) = range.captures(text).map(|it| it.extract())
    else {
        return Ok(vec![text.to_owned()]);
    };
    let [low, high] =
        [first, last].map(|digits| digits.parse::<u32>().expect("it has nine digits at most"));
    if low.abs_diff(high) >= MAX_TABLES {
        return Err(table.flaw(format_args!("a range may have at most {MAX_TABLES} tables")));
    }
    let width = if first.starts_with('0') { first.len() } else { 0 };
    Ok((low.min(high)..=low.max(high))
        .map(|number| format!("{before}{number:0width$}{after}"))
        .collect())
}
