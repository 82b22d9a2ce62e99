//! A node's side of a link, against a mock peer on loopback that sends what no node would.

use std::sync::mpsc;
use std::time::Duration;

use zenoh::Wait;

use super::open_state;
use super::peers::Peers;
use crate::config::Config;
use crate::mesh::frame::{self, Header, Item, LARGEST_FRAME};
use crate::mesh::session;
use crate::mesh::terms::Terms;
use crate::status::report::PeerState;

fn config(folder: &tempfile::TempDir, name: &str, rest: &str) -> Config {
    let path = folder.path().join(format!("{name}.toml"));
    let settings = "settings = { target = 'y', features = ['x'] }";
    std::fs::write(&path, format!("name = '{name}'\n{settings}\n{rest}")).unwrap();
    Config::load(&path).unwrap()
}

/// A report of the default method: its sender's evidence and error, then one input and value.
fn report(state: &crate::state::State) -> Vec<u8> {
    let mut agent = state.recipe.agent(&state.host.placements[0], None).unwrap();
    let (mut outbox, mut issued) = Default::default();
    for row in 0..20 {
        agent.predict(&[f64::from(row)], &mut issued);
        agent.learn(&[f64::from(row)], &issued, halk_core::Label::Value(f64::from(row)), &mut outbox);
        agent.step(&mut outbox).unwrap();
    }
    outbox.iter().map(|(_, message)| message.to_vec()).max_by_key(Vec::len).unwrap()
}

#[test]
fn bad_frames_are_dropped_and_counted_and_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let home = config(
        &folder,
        "home",
        &format!("listen = '{address}'\npeer = [{{ name = 'mock' }}, {{ name = 'other' }}]"),
    );
    let mock = config(&folder, "mock", &format!("peer = [{{ name = 'home', address = '{address}' }}]"));
    let ((mut store, mut state), (arrive, arrivals)) = (open_state(&home).unwrap(), mpsc::channel());
    let mut peers = Peers::open(&home, &state, move |arrival| _ = arrive.send(arrival)).unwrap();
    let mock = session::open(&mock, Duration::from_secs(60)).unwrap();
    let put = |frame: Vec<u8>| {
        mock.put(session::key("mock", "home"), frame)
            .congestion_control(zenoh::qos::CongestionControl::Block)
            .wait()
            .unwrap();
    };
    let connected = (0..600).any(|_| {
        put(Vec::new());
        arrivals.recv_timeout(Duration::from_millis(100)).is_ok()
    });
    assert!(connected);

    let terms = Terms::between_nodes(&state.recipe.schema, &state.recipe.options).digest();
    let seal = |items: &[u8]| frame::seal(&Header { instance: 1, number: 1, terms, doubled: false }, items);
    let letter = |from, to, message: &[u8]| {
        let mut items = Vec::new();
        frame::put(&Item::Letter { from, to, message }, &mut items);
        items
    };
    let good = report(&state);
    let ending_in = |number: f64| [&good[..good.len() - 8], &number.to_le_bytes()].concat();
    let mut hear = |frame: Vec<u8>| {
        put(frame);
        let arrival = std::iter::repeat_with(|| arrivals.recv_timeout(Duration::from_secs(60)).unwrap())
            .find(|arrival| !arrival.bytes.is_empty());
        peers.hear(&arrival.unwrap(), &mut state, &mut store).unwrap();
        peers.tend(&mut state, &mut store).unwrap();
        (peers.reports().remove(0), state.host.agents[0].function(), state.is_open())
    };

    let (refused, blank, _) = hear(vec![9, 0, 1, 2, 3]);
    assert_eq!(
        (refused.state, refused.reason.unwrap().as_str()),
        (PeerState::Refused, "it speaks protocol 9, and this node protocol 1")
    );
    put(seal(&vec![0; LARGEST_FRAME]));
    hear(vec![1]);
    hear(seal(&[0xff; 40]));
    for number in [f64::NAN, f64::INFINITY, 1e300] {
        hear(seal(&letter("mock", None, &ending_in(number))));
    }
    hear(seal(&letter("mock", None, &good[..good.len() - 3])));
    // A peer may speak neither for another's site, nor to a site that is not its neighbour.
    hear(seal(&letter("other", None, &good)));
    let (report, function, touched) = hear(seal(&letter("mock", Some("other"), &good)));
    assert_eq!(
        [report.drops.oversized, report.drops.malformed, report.drops.misaddressed, report.received],
        [1, 6, 2, 0]
    );
    assert!(!touched && format!("{function:?}") == format!("{blank:?}"));

    let (report, _, touched) = hear(seal(&letter("mock", None, &good)));
    assert!(report.received == 1 && touched);
    let (report, ..) = hear(seal(&letter("mock", None, &good[..1]).repeat(50_000)));
    assert!(report.drops.flooding > 44_000, "{report:?}");
    mock.close().wait().unwrap();
    peers.close();
}
