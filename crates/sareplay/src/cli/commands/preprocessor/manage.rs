//! The subcommands that read and change the installed chain.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::{ArgAction, ArgGroup, Args, value_parser};

use super::{class_name, id, yes_or_no};
use crate::cli::{Context, print, say};
use crate::installed::{Entry, Installed, Package, Packaging, Store};

/// Upload a package, and add its classes to the end of the chain
#[derive(Args)]
#[command(rename_all = "snake_case", group = ArgGroup::new("what").args(["path", "class"]).required(true).multiple(true),
    after_help = "Example:\n  sareplay preprocessor install -p target/release/cleaner -c Fruit --when_exception_use_original no")]
pub struct Install {
    /// A binary made with sareplay::main, a JAR, or a folder of JARs; it replaces the earlier one
    #[arg(short, long)]
    path: Option<PathBuf>,

    /// The classes to add, such as com.example.A,B [default: none; only the package is replaced]
    #[arg(short, long, value_delimiter = ',', value_parser = class_name)]
    class: Vec<String>,

    /// Whether a record that a class fails on goes on as it was, or is rejected
    #[arg(long, value_name = "yes|no", required = true, action = ArgAction::Set, value_parser = yes_or_no)]
    when_exception_use_original: bool,

    #[command(flatten)]
    unneeded: Unneeded,
}

#[derive(Args)]
struct Unneeded {
    /// Has no effect: a JAR sees only the JARs of its package, so put its libraries beside it
    #[arg(short, long = "use_url_class_loader", value_name = "yes|no", num_args = 0..=1, default_missing_value = "yes")]
    use_url_class_loader: Option<String>,

    /// Has no effect: there is no service to leave stopped
    #[arg(long)]
    with_integrator_stop: bool,
}

impl Install {
    pub fn run(self, context: &Context<'_>) -> Result<()> {
        change_and_load(self.path.as_deref(), context, |installed| {
            for class in &self.class {
                // A script that is run again must not make records pass a class twice.
                let at = installed.stages.iter().position(|stage| stage.class_name == *class);
                if at.is_some() {
                    say(&format!("{class} is installed already, and keeps its place"));
                }
                let at = at.unwrap_or_else(|| {
                    installed.last_id += 1;
                    installed.stages.push(Entry::new(installed.last_id, class));
                    installed.stages.len() - 1
                });
                installed.stages[at].when_exception_use_original = self.when_exception_use_original;
            }
            Ok(())
        })
    }
}

/// Change batches, the order or the package
#[derive(Args)]
#[command(group = ArgGroup::new("change").args(["amount", "timeout", "order", "path", "use_url_class_loader"]).required(true).multiple(true),
    after_help = "Example:\n  sareplay preprocessor modify -i 1,2 -a 100 -o 2,1")]
pub struct Modify {
    /// The preprocessors that --amount and --timeout are for
    #[arg(short, long, value_delimiter = ',', value_parser = id)]
    id: Vec<u32>,

    /// The most records in a batch
    #[arg(short, long, value_name = "N", requires = "id", value_parser = value_parser!(u32).range(1..))]
    amount: Option<u32>,

    /// The longest that live input waits for a batch to fill
    #[arg(short, long, value_name = "SECONDS", requires = "id")]
    timeout: Option<u32>,

    /// Every id, in the order in which records are to pass them
    #[arg(short, long, value_name = "IDS", value_delimiter = ',', value_parser = id)]
    order: Vec<u32>,

    /// The package that replaces the installed one
    #[arg(short, long)]
    path: Option<PathBuf>,

    #[command(flatten)]
    unneeded: Unneeded,
}

impl Modify {
    pub fn run(self, context: &Context<'_>) -> Result<()> {
        let change = |installed: &mut Installed| {
            for &id in &self.id {
                let at = place_of(installed, id)?;
                let stage = &mut installed.stages[at];
                stage.batch_process_num = self.amount.unwrap_or(stage.batch_process_num);
                stage.batch_process_timeout = self.timeout.unwrap_or(stage.batch_process_timeout);
            }
            if !self.order.is_empty() {
                let is_whole = self.order.len() == installed.stages.len()
                    && installed.stages.iter().all(|it| self.order.contains(&it.id));
                ensure!(is_whole, "--order must name each of {:?} once", ids(installed));
                installed
                    .stages
                    .sort_by_key(|stage| self.order.iter().position(|&id| id == stage.id));
            }
            Ok(())
        };
        match &self.path {
            Some(path) => change_and_load(Some(path), context, change),
            None => show(
                &Store::locate()?
                    .change(|installed| change(installed).map(|()| Packaging::Keep))?,
            ),
        }
    }
}

/// Take preprocessors out of the chain
#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["class", "id", "all"]).required(true),
    after_help = "Example:\n  sareplay preprocessor uninstall -i 2")]
pub struct Uninstall {
    /// By class
    #[arg(short, long, value_delimiter = ',', value_parser = class_name)]
    class: Vec<String>,

    /// By id
    #[arg(short, long, value_delimiter = ',', value_parser = id)]
    id: Vec<u32>,

    /// All of them, and the package
    #[arg(short, long)]
    all: bool,

    #[command(flatten)]
    unneeded: Unneeded,
}

impl Uninstall {
    pub fn run(self) -> Result<()> {
        show(&Store::locate()?.change(|installed| {
            self.id.iter().try_for_each(|&id| place_of(installed, id).map(drop))?;
            for class in &self.class {
                let is_there = installed.stages.iter().any(|stage| stage.class_name == *class);
                ensure!(is_there, "{class} is not installed; `info` lists the names");
            }
            installed.stages.retain(|it| {
                !(self.all || self.id.contains(&it.id) || self.class.contains(&it.class_name))
            });
            Ok(if self.all { Packaging::Remove } else { Packaging::Keep })
        })?)
    }
}

pub fn info() -> Result<()> {
    show(&Store::locate()?.read()?)
}

/// Saves a change only if every class can then be loaded, from the package at `path` or the old one.
fn change_and_load(
    path: Option<&Path>,
    context: &Context<'_>,
    change: impl FnOnce(&mut Installed) -> Result<()>,
) -> Result<()> {
    let store = Store::locate()?;
    let package = |installed: &Installed| {
        path.map_or_else(|| store.package(installed), |it| Package::open(it).map(Some))
    };
    // Before the lock is taken, since the other binary will want it.
    if let Some(package) = package(&store.read()?)? {
        package.hand_over()?;
    }
    show(&store.change(|installed| {
        let package = package(installed)?;
        change(installed)?;
        context.chains.load(&context.chains.chain_text(&installed.stages, package.as_ref())?)?;
        Ok(package.filter(|_| path.is_some()).map_or(Packaging::Keep, Packaging::Replace))
    })?)
}

fn ids(installed: &Installed) -> Vec<u32> {
    installed.stages.iter().map(|stage| stage.id).collect()
}

fn place_of(installed: &Installed, id: u32) -> Result<usize> {
    let place = installed.stages.iter().position(|stage| stage.id == id);
    place.with_context(|| {
        format!("no preprocessor has the id {id}; the ids are {:?}", ids(installed))
    })
}

fn show(installed: &Installed) -> Result<()> {
    let mut stages = Vec::from_iter((1..).zip(&installed.stages));
    stages.sort_by_key(|(_, stage)| stage.id);
    for (
        order,
        Entry { id, class_name, batch_process_num: size, batch_process_timeout: timeout, .. },
    ) in stages
    {
        let name = serde_json::to_string(class_name)?;
        print(&format!(
            "{{\"id\":{id},\"class_name\":{name},\"batch_process_num\":{size},\
             \"batch_process_timeout\":{timeout},\"handle_order\":{order}}}\n"
        ))?;
    }
    Ok(print(&format!("PreProcessor id list(order by process order): {:?}\n", ids(installed)))?)
}
