//! The `mysql`, `postgresql` and `oracle` readers.

use regex::Regex;
use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_tables::sql::{Database, Prepared, Query, System, databases_at, split_list};

use super::JobSettings;
use super::document::{Node, Parsed};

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

    /// Connects, and has each query accepted.
    pub fn prepare(self) -> Result<Vec<Prepared>, Error> {
        let prepare =
            |(place, queries): (Place, _)| Prepared::new(&place.map_err(Error::setting)?, queries);
        self.0.into_iter().map(prepare).collect()
    }
}

fn place(connection: Node<'_>, parameter: Node<'_>, settings: &JobSettings) -> Parsed<Place> {
    let urls = connection.list("jdbcUrl");
    if !urls.is_empty() {
        let parse = |url: Node<'_>| databases_at(url.text()?).map_err(|why| url.flaw(why));
        return urls.into_iter().map(parse).collect::<Parsed<Vec<_>>>().map(|all| Ok(all.concat()));
    }
    let name = connection.get("datasource").or(parameter.get("datasource"));
    let name =
        name.ok_or_else(|| connection.flaw("expected a `jdbcUrl` or a `datasource`"))?.text()?;
    let spelt = name.to_ascii_uppercase().replace(|it: char| !it.is_alphanumeric(), "_");
    let variable = format!("SAREPLAY_DATASOURCE_{spelt}");
    let url = settings.datasources.get(name).cloned().or_else(|| std::env::var(&variable).ok());
    Ok(url
        .ok_or_else(|| format!("give its URL with --datasource {name}=URL, or in {variable}"))
        .and_then(|url| databases_at(&url))
        .map_err(|why| format!("the datasource `{name}`: {why}")))
}

fn complete(database: &mut Database, parameter: Node<'_>, clock: &Clock) -> Parsed<()> {
    for (key, field) in [
        ("username", &mut database.user),
        ("password", &mut database.password),
        ("selectedDatabase", &mut database.name),
    ] {
        if let Some(text) = parameter.text_of(key)? {
            text.clone_into(field);
        }
    }
    for statement in parameter.list("session") {
        database.session.push(statement.text()?.to_owned());
    }
    database.zone = Some(clock.zone().clone());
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
        let names = split_list(table.text()?, ',').into_iter().map(|text| expand(text, table));
        for name in names.collect::<Parsed<Vec<_>>>()?.concat() {
            let sql = format!("SELECT {} FROM {name}{condition}", columns.join(", "));
            queries.push(Query { name: name.into(), sql });
        }
    }
    if queries.is_empty() {
        return Err(connection.flaw("`table` names no table"));
    }
    Ok(queries)
}

/// `t_[00-03]` is four tables.
fn expand(text: &str, table: Node<'_>) -> Parsed<Vec<String>> {
    let range = Regex::new(r"^(.*)\[([0-9]{1,9})-([0-9]{1,9})\](.*)$").expect("it is valid");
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
