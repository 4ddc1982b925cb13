//! A Sensors Data server on loopback, which misbehaves as a test tells it to.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    /// The method and the target, as in `POST /sa`.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub records: Vec<Value>,
    pub connection: usize,
    /// How many requests came before it.
    pub number: usize,
    pub is_acknowledged: bool,
    pub arrived: Instant,
}

pub enum Reply {
    Status(u16, String),
    /// With this header line, and no body.
    Header(u16, String),
    /// Closes the connection.
    Drop,
    /// Waits until the client does.
    Stall,
}

pub fn status(code: u16) -> Reply {
    Reply::Status(code, String::new())
}

pub struct Server {
    pub origin: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

type Behaviour = dyn Fn(&Request) -> Reply + Send + Sync;

impl Server {
    pub fn new(behave: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
        Server::start(None, Duration::ZERO, Arc::new(behave))
    }

    /// A server that takes each request after a pause of up to `longest`, which depends on its body.
    pub fn slow(longest: Duration) -> Server {
        Server::start(None, longest, Arc::new(|_| status(200)))
    }

    /// A server with a certificate for `name`, and the PEM of that.
    pub fn with_tls(name: &str) -> (Server, String) {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let config = (rustls::ServerConfig::builder_with_provider(provider.into()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
        (
            Server::start(Some(config.unwrap().into()), Duration::ZERO, Arc::new(|_| status(200))),
            made.cert.pem(),
        )
    }

    fn start(
        tls: Option<Arc<rustls::ServerConfig>>,
        pause: Duration,
        behave: Arc<Behaviour>,
    ) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let server = Server {
            origin: format!("{scheme}://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&server.requests);
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let (tls, behave, requests) =
                    (tls.clone(), Arc::clone(&behave), Arc::clone(&requests));
                thread::spawn(move || {
                    match tls.map(|it| rustls::ServerConnection::new(it).unwrap()) {
                        Some(tls) => serve(
                            rustls::StreamOwned::new(tls, stream),
                            (connection, pause),
                            &*behave,
                            &requests,
                        ),
                        None => serve(stream, (connection, pause), &*behave, &requests),
                    }
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The records that were answered with success.
    pub fn stored(&self) -> Vec<Value> {
        self.requests()
            .into_iter()
            .filter(|it| it.is_acknowledged)
            .flat_map(|it| it.records)
            .collect()
    }
}

fn serve(
    stream: impl Read + Write,
    (connection, pause): (usize, Duration),
    behave: &Behaviour,
    log: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let head: Vec<_> = (&mut stream)
            .lines()
            .take_while(|it| !matches!(it.as_deref(), Ok("")))
            .collect::<Result<_, _>>()?;
        let Some((line, _)) = head.first().and_then(|line| line.rsplit_once(' ')) else {
            return Ok(());
        };
        let headers = head[1..].iter().filter_map(|header| header.split_once(": "));
        let headers = BTreeMap::from_iter(
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())),
        );
        let (len, mut body) =
            (headers.get("content-length").map_or(0, |len| len.parse().unwrap()), String::new());
        (&mut stream).take(len).read_to_string(&mut body)?;

        thread::sleep(pause * (xxhash_rust::xxh3::xxh3_64(body.as_bytes()) % 101) as u32 / 100);
        let (records, mut log) = (decode(&body), log.lock().unwrap());
        let (line, number) = (line.to_owned(), log.len());
        let mut request = Request {
            line,
            headers,
            body,
            records,
            connection,
            number,
            is_acknowledged: false,
            arrived: Instant::now(),
        };
        let reply = behave(&request);
        request.is_acknowledged = matches!(reply, Reply::Status(200..300, _));
        log.push(request);
        drop(log);
        match reply {
            Reply::Status(code, text) => {
                let reply =
                    format!("HTTP/1.1 {code} X\r\nContent-Length: {}\r\n\r\n{text}", text.len());
                stream.get_mut().write_all(reply.as_bytes())?;
            }
            Reply::Header(code, header) => {
                let reply = format!("HTTP/1.1 {code} X\r\n{header}\r\nContent-Length: 0\r\n\r\n");
                stream.get_mut().write_all(reply.as_bytes())?;
            }
            Reply::Drop => return Ok(()),
            Reply::Stall => return io::copy(&mut stream, &mut io::sink()).map(drop),
        }
    }
}

fn decode(body: &str) -> Vec<Value> {
    let fields = BTreeMap::from_iter(url::form_urlencoded::parse(body.as_bytes()));
    let Some(data) = fields.get("data_list").or(fields.get("data")) else { return Vec::new() };
    assert_eq!(fields["gzip"], "1");
    let packed = BASE64_STANDARD.decode(&**data).unwrap();
    match serde_json::from_reader(BufReader::new(flate2::read::GzDecoder::new(&packed[..])))
        .unwrap()
    {
        Value::Array(records) => records,
        record => vec![record],
    }
}
