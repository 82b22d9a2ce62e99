//! Saved models: what is refused, and what must always open.

use halk::container::Format;
use halk::{Network, Settings};

use crate::support::*;

const MODEL: Format = Format { name: "model", magic: *b"HALKMODL", version: 1 };

fn refusal(bytes: &[u8]) -> String {
    let error = Network::from_bytes(bytes, "m.halk").unwrap_err();
    assert!(error.is_bad_input());
    error.to_string()
}

#[test]
fn truncated_altered_foreign_and_newer_files_are_refused() {
    let saved = fit(&field(2, 30, 41), "").network.to_bytes().unwrap();
    for at in (12..saved.len()).step_by(97) {
        let mut altered = saved.clone();
        altered[at] ^= 4;
        assert!(
            refusal(&altered).starts_with("m.halk is damaged")
                && refusal(&saved[..at]).starts_with("m.halk is damaged")
        );
    }
    assert_eq!(refusal(b"time,site\n"), "m.halk is not a halk model");
    assert!(
        refusal(&[&saved[..8], &[2, 0, 0, 0], &saved[12..]].concat()).contains("version 2, which is newer")
    );
}

#[test]
fn mutations_behind_a_valid_checksum_never_panic_the_decoder_or_the_functions() {
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(42), 0);
    for words in ["method=auto", "method=auto tolerance=0.001", "method=halk", "method=diffusion"] {
        let saved = fit(&field(2, 12, 43), words).network.to_bytes().unwrap();
        let sections: Vec<_> = MODEL.decode(&saved, "").unwrap().1.into_iter().map(<[u8]>::to_vec).collect();
        for _ in 0..1500 {
            let (mut sections, mut bytes) = (sections.clone(), Vec::new());
            let section = &mut sections[rng.usize(..5)];
            let at = rng.usize(..section.len());
            section[at] = if rng.bool() { rng.u8(..) } else { section[at].wrapping_add(1) };
            MODEL.encode(sections, &mut bytes).unwrap();
            refused += usize::from(Network::from_bytes(&bytes, "m.halk").is_err());
            if let Ok(function) =
                halk::Model::from_bytes(&bytes, "m.halk").as_ref().map(|model| model.function("s0"))
            {
                function.iter().for_each(|function| function.predict(&[0.5, 0.5], &mut Default::default()));
            }
        }
    }
    assert!(refused > 1000, "only {refused} mutations were noticed");
}

#[test]
fn resuming_refuses_other_settings_and_learns_no_row_twice() {
    let readings = field(2, 100, 44);
    let saved = fit(&readings[..100], "max_atoms=20").network.to_bytes().unwrap();
    let message = resume(&saved, &readings[100..], &settings("max_atoms=30")).err().unwrap().to_string();
    assert!(message.contains("--max-atoms=30") && message.contains("--max-atoms=20"), "{message}");
    assert!(resume(&saved, &readings[100..], &settings("max_atoms=20 method=auto")).is_ok());

    let mut overlapping = resume(&saved, &readings[60..], &Settings::default()).unwrap();
    assert_eq!(overlapping.summary.rows.learned, 100);
    assert!(overlapping.summary.warnings[0].contains("40 rows"));
    assert_eq!(
        overlapping.at("s0", &[0.1, 0.2]).values,
        fit(&readings, "max_atoms=20").at("s0", &[0.1, 0.2]).values
    );
}

/// The settings of each saved model in `fixtures`, and whether it has classes. Each has learned `field(2, 150, 45)`.
const FIXTURES: [(&str, &str, bool); 5] = [
    ("auto", "lags=1 delay=2", false),
    ("auto-classes", "tolerance=0.01 max_atoms=12", true),
    ("halk", "method=halk max_atoms=12 drop=0.2 latency=3", false),
    ("penalty-classes", "method=penalty max_atoms=12", true),
    ("diffusion", "method=diffusion", false),
];

/// Never write a fixture again once its version is released: add a folder for the new version.
#[test]
fn models_of_every_format_version_predict_as_they_did_and_go_on() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1");
    for (name, words, classes) in FIXTURES {
        let readings = if classes { with_classes(field(2, 250, 45)) } else { field(2, 250, 45) };
        let (model, answer) = (folder.join(format!("{name}.halk")), folder.join(format!("{name}.json")));
        let probe = |model: &halk::Model| {
            let (mut prediction, x) = (halk::core::Prediction::default(), [0.3, -0.4, 3.0]);
            model.function("s1").unwrap().predict(&x[..model.blueprint().schema.width()], &mut prediction);
            prediction.values
        };
        let saved = std::fs::read(model).unwrap();
        let then: Vec<f64> = serde_json::from_slice(&std::fs::read(answer).unwrap()).unwrap();
        let now = probe(&halk::Model::from_bytes(&saved, name).unwrap());
        assert!(
            then.len() == now.len() && then.iter().zip(&now).all(|(a, b)| (a - b).abs() < 1e-9),
            "{name}"
        );

        let resumed = resume(&saved, &readings[300..], &settings(words)).unwrap().summary;
        let afresh = fit(&readings[300..], words).summary;
        assert!(resumed.sites.iter().all(|site| site.state.learned == 250), "{name}");
        assert!(resumed.score.error() < afresh.score.error(), "{name}");
    }
}
