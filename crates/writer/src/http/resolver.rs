use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

const LIFETIME: Duration = Duration::from_secs(10);

/// For a client of one host. ureq would look that up for each request, on a thread of its own,
/// even while it has a connection open.
#[derive(Clone, Debug, Default)]
pub struct Remembering(Arc<Mutex<Option<(Instant, ResolvedSocketAddrs)>>>);

impl Resolver for Remembering {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, addresses)) = known.as_ref().filter(|(since, _)| since.elapsed() < LIFETIME)
        {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        Ok(known.insert((Instant::now(), addresses)).1.clone())
    }
}
