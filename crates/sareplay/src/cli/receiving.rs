//! The receiver as the source of a run.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use clap::Args;
use sareplay_core::Feed;
use sareplay_diff::{Lens, Narrator};
use sareplay_engine::Chain;
use sareplay_importer::Opened;
use sareplay_processors::{inspection, read_toml};
use sareplay_reader::receiver::{Listener, Settings};
use sareplay_sensors::Limits;
use sareplay_writer::Unsynced;

use super::flow::{Flow, Output, Receiver, Replaying};
use super::notices::Refusals;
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

    /// A TOML file with your server's limits, as for check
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
        context.interrupt.ignore_hangup()?;
        let limits: Limits = self.limits.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        chain.stages.push(inspection(limits.clone()));
        let is_told: fn(&Feed) -> bool = match output {
            Output::Nowhere => |_| true,
            _ => |feed| feed.requests.iter().any(|(_, request)| request.is_debug),
        };
        let narrator = Narrator::new(Lens::of(&chain), is_told, Stdout);
        let listener = Listener::bind(&self.listen)
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        let address = listener.address()?;
        let (unsynced, refusals) = (Unsynced::default(), Arc::<Refusals>::default());
        let receiver = Receiver { unsynced: unsynced.clone(), refusals: Arc::clone(&refusals) };
        let on_refusal = Box::new(move |refusal: &_, peer| refusals.add(refusal, peer));
        let settings = Settings { token: self.token, limits, on_refusal };
        let (_server, inbox, replies) =
            listener.start(settings, Box::new(move || unsynced.sync()), &options)?;
        say(&format!("listening on http://{address}/sa"));
        let flow = Flow {
            title: "what was received".to_owned(),
            settings: Vec::from_iter(self.limits),
            receiver: Some(receiver),
            is_live: true,
            ..Flow::new(Opened::new(inbox, Vec::new()), chain, output, options)
        };
        Ok(Outcome::findings_if(replaying.run(flow, (narrator, replies))?.counts.rejected > 0))
    }
}
