//! The node's HTTP service on loopback, and its client.
//!
//! `GET /metrics` and `GET /status` are open to the machine. `POST /freeze` needs the token from the state
//! folder, so only the node's owner can change it.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tiny_http::{Header, Method, Response};

use super::metrics;
use super::report::Report;
use crate::address::Address;
use crate::config::Config;
use crate::mesh::fresh_number;
use crate::state::{Event, State};
use crate::{Error, Result, files};

const CONTACT: &str = "contact.json";
const PATIENCE: Duration = Duration::from_secs(4);
/// Longer, so that the server's own reason for a delay gets through.
const CLIENT_PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_BODY: u64 = 1 << 20;

/// An order to stop or restart learning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Freeze {
    /// Empty for all of the node's sites.
    pub sites: Vec<String>,
    pub frozen: bool,
}

impl Freeze {
    pub fn events(&self, state: &State) -> Result<Vec<Event<'static>>, String> {
        let find =
            |name: &String| state.host.find(name).ok_or_else(|| format!("this node hosts no site {name:?}"));
        let sites: Vec<_> = if self.sites.is_empty() {
            (0..state.books.len()).collect()
        } else {
            self.sites.iter().map(find).collect::<Result<_, _>>()?
        };
        Ok(sites.into_iter().map(|site| Event::Freeze { site, frozen: self.frozen }).collect())
    }
}

/// A question for the thread that owns the state.
pub(crate) struct Request {
    pub freeze: Option<Freeze>,
    pub reply: SyncSender<Result<Report, String>>,
}

/// How to reach a running node, as left in its state folder.
#[derive(Clone, Serialize, Deserialize)]
struct Contact {
    address: SocketAddr,
    token: String,
}

pub(crate) struct Server {
    contact: Contact,
    file: PathBuf,
}

impl Server {
    pub fn start(config: &Config, ask: impl Fn(Request) + Send + 'static) -> Result<Self> {
        let (any, wanted) = (Address::loopback(0), config.metrics.as_ref());
        let bind = |address: &Address| tiny_http::Server::http(address.to_string());
        let server = bind(wanted.unwrap_or(&any)).or_else(|fault| {
            tracing::warn!(%fault, "the metrics port is taken; using a free one");
            bind(&any)
        });
        let server = server.map_err(|cause| Error::Failed(format!("cannot listen on loopback: {cause}")))?;
        let address = server.server_addr().to_ip().expect("the server listens on an IP address");
        let contact = Contact { address, token: format!("{:016x}{:016x}", fresh_number(), fresh_number()) };
        let file = config.state_folder().join(CONTACT);
        files::write(&file, serde_json::to_vec(&contact).expect("a contact is plain data"))?;
        let own = contact.clone();
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let (status, kind, body) = own.respond(&mut request, &ask);
                let kind = Header::from_bytes("Content-Type", kind).expect("the header is ASCII");
                _ = request.respond(Response::from_string(body).with_status_code(status).with_header(kind));
            }
        });
        Ok(Self { contact, file })
    }

    pub fn url(&self) -> String {
        self.contact.url()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.file);
    }
}

impl Contact {
    fn url(&self) -> String {
        format!("http://{}/metrics", self.address)
    }

    fn respond(
        &self,
        request: &mut tiny_http::Request,
        ask: &impl Fn(Request),
    ) -> (u16, &'static str, String) {
        const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";
        let bearer = format!("Bearer {}", self.token);
        let is_owner = request
            .headers()
            .iter()
            .any(|header| header.field.equiv("Authorization") && header.value == *bearer);
        let path = request.url().split('?').next().unwrap_or_default().to_owned();
        let freeze = match (request.method(), path.as_str()) {
            (Method::Get, "/metrics" | "/status") => None,
            (Method::Post, "/freeze") if !is_owner => return (403, TEXT, "use halk freeze".into()),
            (Method::Post, "/freeze") => {
                match serde_json::from_reader(request.as_reader().take(LARGEST_BODY)) {
                    Ok(freeze) => Some(freeze),
                    Err(fault) => return (400, TEXT, fault.to_string()),
                }
            }
            _ => return (404, TEXT, "try /metrics or /status".into()),
        };
        let (reply, answer) = mpsc::sync_channel(1);
        ask(Request { freeze, reply });
        match answer.recv_timeout(PATIENCE) {
            Ok(Ok(report)) if path == "/metrics" => (200, TEXT, metrics::render(&report)),
            Ok(Ok(report)) => {
                let report = Report { metrics: Some(self.url()), ..report };
                (200, "application/json", serde_json::to_string(&report).expect("a report is plain data"))
            }
            Ok(Err(reason)) => (400, TEXT, reason),
            Err(_) => (
                503,
                TEXT,
                "the node is writing a checkpoint, or waits for its disk or for the reader of its log".into(),
            ),
        }
    }
}

/// Asks the node that runs on a state folder.
pub(super) fn call(folder: &Path, freeze: Option<&Freeze>) -> Result<Report> {
    let ask = || -> std::io::Result<String> {
        let Contact { address, token } = serde_json::from_slice(&std::fs::read(folder.join(CONTACT))?)?;
        let mut stream = TcpStream::connect_timeout(&address, PATIENCE)?;
        stream.set_read_timeout(Some(CLIENT_PATIENCE))?;
        let request = match freeze.map(serde_json::to_string).transpose()? {
            None => "GET /status HTTP/1.0\r\n\r\n".into(),
            Some(body) => format!(
                "POST /freeze HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            ),
        };
        stream.write_all(request.as_bytes())?;
        std::io::read_to_string(stream)
    };
    let response = ask().map_err(|cause| {
        Error::Failed(match cause.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                format!("the node gave no answer in {CLIENT_PATIENCE:?}; its process may be suspended")
            }
            _ => format!("the node is starting or stopping, and does not answer: {cause}"),
        })
    })?;
    let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    match head.split(' ').nth(1) {
        Some("400") => Err(Error::Input(body.to_owned())),
        _ => serde_json::from_str(body)
            .map_err(|_| Error::Failed(format!("the node did not report: {body:.200}"))),
    }
}
