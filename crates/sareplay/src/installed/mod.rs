//! The chain that `sareplay preprocessor` manages, and the loading of any chain.

mod package;
mod store;

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use sareplay_engine::{Chain, Error};
use sareplay_processors::Registry;

pub use self::package::{Package, PackageKind};
pub use self::store::{Entry, Installed, Packaging, Store};

/// What stands for the installed chain in the place of a chain file.
pub const INSTALLED: &str = "installed";

/// Loads chains from files and from the store.
#[derive(Clone, Copy)]
pub struct Chains<'a> {
    pub registry: &'a Registry,
}

impl Chains<'_> {
    /// The chain in `file`, or the installed one, or the empty one. If the processors are those of
    /// an installed binary, that takes the command over, so call this before any input is read.
    pub fn chain(&self, file: Option<&Path>) -> Result<Chain> {
        match file {
            None => Ok(Chain::default()),
            Some(name) if name == INSTALLED => {
                let mut chain = self.load(&self.installed_text()?)?;
                chain.stages[0].files.push(Store::locate()?.file());
                Ok(chain)
            }
            Some(file) => self.registry.load_chain(file).or_else(|error| {
                if matches!(&error, Error::Settings(it) if it.unknown_processor.is_some())
                    && let Ok(store) = Store::locate()
                    && let Some(package) = store.package(&store.read()?)?
                {
                    package.hand_over()?;
                }
                Err(error.into())
            }),
        }
    }

    /// The same for a run that is under way, and so cannot be taken over.
    pub fn reload(&self, file: &Path) -> Result<Chain> {
        if file != INSTALLED {
            return Ok(self.registry.load_chain(file)?);
        }
        let store = Store::locate()?;
        if let Some(package) = store.package(&store.read()?)? {
            ensure!(
                !package.is_other_binary()?,
                "another binary is installed, which needs a restart"
            );
        }
        self.chain(Some(file))
    }

    /// The installed chain as the text of a chain file.
    pub fn installed_text(&self) -> Result<String> {
        let store = Store::locate()?;
        let installed = store.read()?;
        ensure!(
            !installed.stages.is_empty(),
            "no preprocessor is installed; see `sareplay preprocessor install`"
        );
        let package = store.package(&installed)?;
        if let Some(package) = &package {
            package.hand_over()?;
        }
        self.chain_text(&installed.stages, package.as_ref())
    }

    /// A class is that of the package's JARs, or else the processor with its name or its last part.
    pub fn chain_text(&self, stages: &[Entry], package: Option<&Package>) -> Result<String> {
        let (known, mut text) = (self.registry.manuals(), String::new());
        for (index, stage) in stages.iter().enumerate() {
            let class = &*stage.class_name;
            let is_repeat = stages[..index].iter().any(|earlier| earlier.class_name == class);
            let name = if is_repeat { format!("{class}#{}", index + 1) } else { class.to_owned() };
            // JSON's strings and lists are TOML's too.
            writeln!(text, "[[stage]]\nname = {}", serde_json::to_string(&name)?)?;
            if let Some(package) = package.filter(|package| package.has_class(class)) {
                let (jars, class) =
                    (serde_json::to_string(&package.files)?, serde_json::to_string(class)?);
                writeln!(text, "use = \"jar\"\npath = {jars}\nclass = {class}")?;
            } else {
                let names = [class, class.rsplit('.').next().unwrap_or(class)];
                let found = names.into_iter().find(|name| known.iter().any(|(it, _)| it == name));
                let place = if package.is_some_and(|it| it.kind == PackageKind::Jars) {
                    "the JARs have no such class, and "
                } else {
                    ""
                };
                let unknown = || {
                    anyhow!(
                        "cannot load {class}: {place}there is no processor `{}`; see --path",
                        names[1]
                    )
                };
                writeln!(text, "use = {}", serde_json::to_string(found.ok_or_else(unknown)?)?)?;
            }
            let on_error = if stage.when_exception_use_original { "original" } else { "reject" };
            let (size, timeout) = (stage.batch_process_num, stage.batch_process_timeout);
            writeln!(
                text,
                "batch_size = {size}\ntimeout = {timeout}\non_error = \"{on_error}\"\n"
            )?;
        }
        Ok(text)
    }

    /// Loads the text that [`Chains::chain_text`] gave. Nobody has seen its lines, so an error has none.
    pub fn load(&self, text: &str) -> Result<Chain> {
        self.registry.parse_chain(text, Path::new(INSTALLED)).map_err(|error| match error {
            Error::Settings(error) => anyhow!(error.message),
            other => other.into(),
        })
    }
}
