//! The receiver as the source of a run.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use sareplay_core::Feed;
use sareplay_diff::{Lens, Narrator};
use sareplay_engine::Chain;
use sareplay_importer::Opened;
use sareplay_processors::{inspection, read_toml};
use sareplay_receiver::Listener;

use super::flow::{Flow, Output, Replaying};
use super::{Context, Outcome, Stdout, say};

#[derive(Args)]
#[command(next_help_heading = "Receiving")]
pub struct Receiving {
    /// A port on loopback, where 0 is any free one, or HOST:PORT
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8106")]
    listen: String,

    /// Take only the requests that have this token in their URL
    #[arg(long, env = "SAREPLAY_TOKEN", hide_env_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    token: Option<String>,

    /// A TOML file with the limits that /debug checks, as for check
    #[arg(long, value_name = "FILE")]
    limits: Option<PathBuf>,
}

impl Receiving {
    /// Serves until a signal. Debug requests are printed, and so are all if there is no `output`.
    pub fn serve(
        self,
        replaying: &Replaying,
        mut chain: Chain,
        output: Output,
        context: &Context<'_>,
    ) -> Result<Outcome> {
        let options = replaying.options(None, context);
        chain.stages.push(inspection(
            self.limits.as_deref().map(read_toml).transpose()?.unwrap_or_default(),
        ));
        let is_told: fn(&Feed) -> bool = match output {
            Output::Nowhere => |_| true,
            _ => |feed| feed.requests.iter().any(|(_, request)| request.is_debug),
        };
        let narrator = Narrator::new(Lens::of(&chain), is_told, Stdout);
        let listener = Listener::bind(&self.listen)
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        let address = listener.address()?;
        let (_server, inbox, replies) = listener.start(self.token, &options)?;
        say(&format!("listening on http://{address}/sa"));
        let flow = Flow {
            title: "what was received".to_owned(),
            settings: self.limits.as_deref(),
            is_live: true,
            ..Flow::new(Opened::new(inbox, Vec::new()), chain, output, options)
        };
        Ok(Outcome::findings_if(replaying.run(flow, (narrator, replies))?.counts.rejected > 0))
    }
}
