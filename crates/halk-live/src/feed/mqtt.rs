//! Readings from MQTT topics, and answers to them.
//!
//! The session is persistent and a message is acknowledged only once it is in the journal, so the broker
//! sends again whatever a crash cut off.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rumqttc::{
    AckMode, Client, Connection, ConnectionError, Event, MqttOptions, NetworkOptions, Packet, Publish,
    PublishOptions, QoS, SubscribeFilterInput, SubscribeReasonCode, Transport,
};

use super::reading::Parser;
use super::topic::Template;
use super::{Feed, News, Receipt, Throttle};
use crate::address::Address;
use crate::config::{self, Config};
use crate::{Error, Result, files, mesh, names};

/// Messages that may wait for the node, and answers that may wait for the broker.
const WAITING: [usize; 2] = [64, 8192];
/// The protocol's own limit. A lower one would end the connection, and the broker would send the message again for ever.
const LARGEST_PACKET: usize = 1 << 28;
const RETRY: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(2)];

pub(super) struct Mqtt {
    client: Client,
    /// Each site's topic for answers.
    topics: Vec<String>,
    answers: Vec<(usize, Vec<u8>)>,
    /// The number of the present connection, or 0 between connections.
    connection: Arc<AtomicU64>,
    thread: JoinHandle<()>,
}

impl Mqtt {
    pub fn start(
        config: &Config,
        settings: &config::Mqtt,
        parser: Parser,
        tell: impl Fn(News) + Send + 'static,
    ) -> Result<Self> {
        let template = |text: &str| Template::new(text).map_err(refusal);
        let readings = settings.topics.clone().unwrap_or_else(|| vec!["halk/readings/{site}".into()]);
        let readings = readings.iter().map(|text| template(text)).collect::<Result<Vec<_>>>()?;
        let answers = template(settings.predictions.as_deref().unwrap_or("halk/predictions/{site}"))?;
        let sites = || config.sites.iter().map(|site| site.name.as_str());
        let topics: Vec<_> = sites().map(|site| answers.fill(site)).collect();
        let mut filters: Vec<_> =
            readings.iter().flat_map(|template| sites().map(|site| template.fill(site))).collect();
        filters.dedup();
        let heard = |topic: &String| {
            readings.iter().any(|template| rumqttc::matches(topic, &template.fill(&config.sites[0].name)))
        };
        if filters.is_empty() || rumqttc::has_wildcards(&topics[0]) || heard(&topics[0]) {
            return Err(refusal(
                "give topics to read, and for predictions a topic without + or # that is not among them",
            ));
        }
        let (client, mut connection) =
            Client::builder(options(config, settings)?).capacity(WAITING[1]).try_build().map_err(refusal)?;
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        connection.eventloop.set_network_options(network);
        let number = Arc::new(AtomicU64::new(0));
        let templates = readings.into_iter().filter(Template::names_site).collect();
        let listener = Listener {
            client: client.clone(),
            number: number.clone(),
            filters,
            templates,
            parser,
            throttle: Throttle::new(WAITING[0]),
        };
        let thread = thread::spawn(move || listener.run(connection, &tell));
        Ok(Self { client, topics, answers: Vec::new(), connection: number, thread })
    }
}

impl Feed for Mqtt {
    fn answer(&mut self, site: Option<usize>, json: &[u8]) {
        self.answers.extend(site.map(|site| (site, json.to_vec())));
    }

    fn flush(&mut self, receipts: Vec<Receipt>) -> u64 {
        let publish = |(site, json): (usize, Vec<u8>)| {
            self.client.try_publish(&self.topics[site], json, PublishOptions::at_least_once())
        };
        let dropped = self.answers.drain(..).map(publish).filter(Result::is_err).count();
        receipts.into_iter().for_each(|receipt| receipt());
        dropped as u64
    }

    fn is_connected(&self) -> bool {
        self.connection.load(Relaxed) != 0
    }

    fn close(&mut self) {
        let (start, patience) = (Instant::now(), Duration::from_secs(1));
        _ = self.client.try_disconnect_with_timeout(patience);
        while self.is_connected() && !self.thread.is_finished() && start.elapsed() < patience {
            thread::sleep(Duration::from_millis(5));
        }
    }
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::Input(format!("[mqtt]: {problem}"))
}

fn options(config: &Config, settings: &config::Mqtt) -> Result<MqttOptions> {
    let (address, secure) = settings.address().map_err(refusal)?;
    let Address { host, port } = address;
    let mut options = MqttOptions::new(client_id(config, settings)?, (host, port));
    options
        .set_keep_alive(15)
        .set_ack_mode(AckMode::Manual)
        .set_max_packet_size(LARGEST_PACKET, LARGEST_PACKET);
    options.try_set_clean_session(false).map_err(refusal)?;
    match (&settings.username, &settings.password_file) {
        (Some(user), Some(file)) => {
            _ = options
                .set_credentials(user, files::read_secret(file)?.trim_end_matches(['\r', '\n']).to_owned())
        }
        (Some(user), None) => _ = options.set_username(user),
        (None, Some(_)) => return Err(refusal("password_file needs a username")),
        (None, None) => {}
    }
    let identity = match (&settings.certificate, &settings.key) {
        (Some(certificate), Some(key)) => {
            Some((files::read(certificate)?.into_bytes(), files::read_secret(key)?.into_bytes()))
        }
        (None, None) => None,
        _ => return Err(refusal("certificate and key go together")),
    };
    match (secure, &settings.authority, identity) {
        (true, Some(authority), identity) => {
            options.set_transport(Transport::tls(files::read(authority)?.into_bytes(), identity, None))
        }
        (true, None, None) => {
            options.set_transport(Transport::try_tls_with_default_config().map_err(refusal)?)
        }
        (false, None, None) => &mut options,
        (true, None, Some(_)) => {
            return Err(refusal("certificate needs authority, the broker's certificate authority"));
        }
        (false, ..) => {
            return Err(refusal("authority and certificate need a broker that starts with mqtts://"));
        }
    };
    Ok(options)
}

/// The broker keeps a session under this name, so it must outlast restarts and differ between nodes.
fn client_id(config: &Config, settings: &config::Mqtt) -> Result<String> {
    let path = config.state_folder().join("mqtt-client-id");
    if let Some(given) = &settings.client_id {
        return Ok(given.clone());
    } else if path.metadata().map_or(true, |file| file.len() == 0) {
        files::write(&path, format!("halk-{}-{:016x}", names::slug(config.name()), mesh::fresh_number()))?;
    }
    files::read(&path)
}

/// What to do about a fault that the TLS library names only by a code.
fn help_with(fault: &str) -> Option<&'static str> {
    if fault.contains("CaUsedAsEndEntity") {
        Some(
            "the broker's certificate is marked as an authority, so it cannot also name a server; make it again \
             with `openssl req -x509 -addext basicConstraints=critical,CA:FALSE -addext subjectAltName=DNS:HOST`",
        )
    } else if fault.contains("UnknownIssuer") {
        Some("set authority under [mqtt] to the certificate that signed the broker's")
    } else {
        None
    }
}

struct Listener {
    client: Client,
    number: Arc<AtomicU64>,
    filters: Vec<String>,
    templates: Vec<Template>,
    parser: Parser,
    throttle: Throttle,
}

impl Listener {
    fn run(mut self, mut connection: Connection, tell: &impl Fn(News)) {
        let (mut connections, mut pause, mut last_fault) = (0, RETRY[0], String::new());
        for event in connection.iter() {
            match event {
                Ok(Event::Incoming(Packet::Publish(message))) => tell(self.batch(&message)),
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    (connections, pause, last_fault) = (connections + 1, RETRY[0], String::new());
                    for filters in self.filters.chunks(1000) {
                        let filters =
                            filters.iter().map(|filter| SubscribeFilterInput::new(filter, QoS::AtLeastOnce));
                        _ = self.client.try_subscribe_many(filters);
                    }
                    self.number.store(connections, Relaxed);
                }
                Ok(Event::Incoming(Packet::SubAck(reply)))
                    if reply.return_codes.contains(&SubscribeReasonCode::Failure) =>
                {
                    tracing::error!("the broker refused a subscription");
                }
                Ok(Event::Incoming(Packet::SubAck(_))) => tracing::info!("subscribed at the broker"),
                Ok(_) => {}
                Err(ConnectionError::RequestsDone) => break,
                Err(fault) => {
                    self.number.store(0, Relaxed);
                    if std::mem::replace(&mut last_fault, fault.to_string()) != last_fault {
                        let help = help_with(&last_fault);
                        tracing::warn!(fault = last_fault, help, "no connection to the broker; trying again");
                    }
                    thread::sleep(pause);
                    pause = (2 * pause).min(RETRY[1]);
                }
            }
        }
    }

    fn batch(&mut self, message: &Publish) -> News {
        let topic = String::from_utf8_lossy(&message.topic);
        let reading =
            self.parser.json(&message.payload).map_err(|reason| format!("topic {topic:?}: {reason}")).map(
                |mut reading| {
                    reading.site = self.templates.iter().find_map(|template| template.site(&topic));
                    reading.resent = message.dup || message.retain;
                    reading
                },
            );
        let (client, number, receipt) =
            (self.client.clone(), self.number.clone(), self.client.prepare_ack(message));
        let arrived_on = number.load(Relaxed);
        self.throttle.batch(vec![reading], move || {
            // On a later connection, the same packet number may stand for another message.
            if let Some(receipt) = receipt.filter(|_| number.load(Relaxed) == arrived_on) {
                _ = client.try_manual_ack(receipt);
            }
        })
    }
}
