//! `/health` and `/metrics`.

use std::net::IpAddr;
use std::sync::Arc;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, header};

use super::server::Routes;

/// Gives the metrics in Prometheus's text format. It may block.
pub type Metrics = Arc<dyn Fn() -> String + Send + Sync>;

/// The answer to a request for `path`, if that is one of the two.
pub fn page(path: &str, metrics: &Metrics) -> Option<Response<Full<Bytes>>> {
    match path.trim_end_matches('/') {
        "/health" => Some(text(200, "text/plain", "ok\n".into())),
        "/metrics" => {
            let kind = "text/plain; version=0.0.4; charset=utf-8";
            Some(text(200, kind, tokio::task::block_in_place(&**metrics)))
        }
        _ => None,
    }
}

fn text(status: u16, kind: &str, text: String) -> Response<Full<Bytes>> {
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, kind);
    response.body(text.into()).expect("its parts are valid")
}

/// A server that has nothing else.
pub struct StatusPages(pub Metrics);

impl Routes for StatusPages {
    async fn answer(&self, request: Request<Incoming>, _: IpAddr) -> Response<Full<Bytes>> {
        page(request.uri().path(), &self.0)
            .unwrap_or_else(|| text(404, "text/plain", "ask for /health or /metrics\n".into()))
    }
}
