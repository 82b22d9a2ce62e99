//! MQTT topics in which one level stands for the site.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

const SITE: &str = "{site}";
/// What would otherwise split a level, match other topics, or be refused by a broker.
const SPECIAL: &AsciiSet = &CONTROLS.add(b'/').add(b'+').add(b'#').add(b'$').add(b'%');

#[derive(Clone, Debug)]
pub(super) struct Template(String);

impl Template {
    pub fn new(text: &str) -> Result<Self, String> {
        let template = Self(text.to_owned());
        let whole_levels = text.split('/').filter(|level| *level == SITE).count();
        if text.matches(SITE).count() != whole_levels || !rumqttc::valid_filter(&template.fill("site")) {
            return Err(format!("{text:?} is not a topic; {SITE}, + and # must each be a whole level"));
        }
        Ok(template)
    }

    pub fn names_site(&self) -> bool {
        self.0.contains(SITE)
    }

    /// The topic of one site. Letters of any alphabet stay as they are.
    pub fn fill(&self, site: &str) -> String {
        let level = |letter: char| {
            let text = letter.to_string();
            if letter.is_alphanumeric() { text } else { utf8_percent_encode(&text, SPECIAL).to_string() }
        };
        self.0.replace(SITE, &site.chars().map(level).collect::<String>())
    }

    /// The site that a topic names, if the topic fits this template.
    pub fn site(&self, topic: &str) -> Option<String> {
        let (_, level) = self.0.split('/').zip(topic.split('/')).find(|(pattern, _)| *pattern == SITE)?;
        rumqttc::matches(topic, &self.0.replace(SITE, "+"))
            .then(|| percent_decode_str(level).decode_utf8_lossy().into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::Template;

    #[test]
    fn a_site_stays_one_plain_level() {
        let template = Template::new("farm/{site}/now").unwrap();
        assert_eq!(template.fill("Zürich 1/#"), "farm/Zürich 1%2F%23/now");
        for site in ["a/b", "+", "#", "$SYS", "50%2F", "a\0\u{85}", "{site}"] {
            let topic = template.fill(site);
            assert!(rumqttc::valid_topic(&topic) && topic.split('/').count() == 3, "{topic}");
            assert_eq!(template.site(&topic).as_deref(), Some(site));
        }
        assert_eq!(template.site("other/a/now"), None);
        assert!(Template::new("farm/x{site}").is_err());
    }
}
