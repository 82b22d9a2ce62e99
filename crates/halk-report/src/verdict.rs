//! The result in words.

use halk::{Contender, Score, rounded};

use crate::labels::Guess;
use crate::page::Subject;
use crate::text::{LONGEST_NAME, clipped, counted, percent};

/// Errors within this share of each other are called the same.
const SAME: f64 = 0.01;
/// How far coverage may miss its aim and still be said to hold.
const COVERAGE_SLACK: f64 = 0.03;
/// The share of one class at which the others are rare, and how far above it accuracy must be to say something.
const RARE: f64 = 0.7;
const ACCURACY_SLACK: f64 = 0.05;
/// How much larger the function's error must be to be worth a sentence.
const FUNCTION_GAP: f64 = 1.15;

/// A claim, and the figures behind it.
#[derive(Debug)]
pub(crate) struct Finding {
    pub claim: String,
    pub evidence: String,
}

fn finding(claim: &str, evidence: String) -> Option<Finding> {
    Some(Finding { claim: claim.into(), evidence })
}

impl Subject<'_> {
    /// What follows the target's name in the page's first sentence.
    pub fn headline(&self) -> String {
        match self.summary.score {
            Score { rmse: Some(rmse), .. } => format!("was predicted with an RMS error of {}", rounded(rmse)),
            Score { log_loss: Some(loss), .. } if self.rare_classes().is_some() => {
                format!("was predicted with a log loss of {}", rounded(loss))
            }
            Score { accuracy: Some(right), .. } => {
                format!("was classified correctly in {} of rows", percent(right))
            }
            _ => "had no labels to score".into(),
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let compared = self.comparison.iter().flat_map(|comparison| &comparison.verdict);
        let compared = compared.filter_map(|sentence| {
            let (claim, evidence) = sentence.split_once(": ")?;
            finding(claim, evidence.into())
        });
        let guess = self.against_guessing().filter(|_| self.comparison.is_none());
        let own = [
            guess,
            self.absolute_error(),
            self.rare_classes(),
            self.intervals(),
            self.function(),
            self.flagged(),
        ];
        compared.chain(own.into_iter().flatten()).collect()
    }

    fn against_guessing(&self) -> Option<Finding> {
        let error = self.summary.score.error()?;
        let (measure, guess, guessed) = match self.recorder.labels.guess()? {
            Guess::Mean { rmse } => ("RMSE", "each site's average", rmse),
            Guess::Shares { log_loss, .. } => ("log loss", "how common each class is", log_loss),
        };
        let claim = if error < (1.0 - SAME) * guessed { "Better than" } else { "No better than" };
        let (error, guessed) = (rounded(error), rounded(guessed));
        finding(
            &format!("{claim} a constant guess"),
            format!("the {measure} is {error}, against {guessed} from knowing only {guess}."),
        )
    }

    /// A target that mostly stands still can favour one method by RMSE and persistence by MAE.
    fn absolute_error(&self) -> Option<Finding> {
        let (own, other) =
            (self.summary.score, self.comparison?.entry(Contender::Persistence)?.summary.score);
        let (mae, lower) = own.mae.zip(other.mae).filter(|(own, other)| *other < (1.0 - SAME) * own)?;
        let evidence = format!(
            "its mean absolute error is {}, against {}. Its large errors are worse, which the RMSE weighs more.",
            rounded(lower),
            rounded(mae)
        );
        finding("By MAE, repeating the latest label wins", evidence).filter(|_| own.rmse < other.rmse)
    }

    fn rare_classes(&self) -> Option<Finding> {
        let Guess::Shares { accuracy: commonest, .. } = self.recorder.labels.guess()? else { return None };
        let Score { accuracy, auc, .. } = self.summary.score;
        let accuracy =
            accuracy.filter(|accuracy| commonest > RARE && *accuracy < commonest + ACCURACY_SLACK)?;
        let ranking = auc.map_or(String::new(), |auc| {
            format!(
                " The probabilities put {} of pairs of unlike rows in the right order (AUC).",
                percent(auc)
            )
        });
        let (right, commonest) = (percent(accuracy), percent(commonest));
        finding(
            "Accuracy says little here",
            format!("it is {right}, and always naming the commonest class gives {commonest}.{ranking}"),
        )
    }

    fn intervals(&self) -> Option<Finding> {
        let (coverage, width) = self.summary.score.coverage.zip(self.summary.score.width)?;
        let level = self.model.blueprint().settings.learner.level();
        let claim = match coverage - level {
            miss if miss < -COVERAGE_SLACK => "The intervals are too narrow",
            miss if miss > COVERAGE_SLACK => "The intervals are cautious",
            _ => "The intervals hold",
        };
        let (held, aim, width) = (percent(coverage), percent(level), rounded(width));
        finding(
            claim,
            format!("{held} of readings fell inside, for an aim of {aim}. Their mean width is {width}."),
        )
    }

    fn function(&self) -> Option<Finding> {
        let (next, function) = self.summary.score.error().zip(self.summary.function_score.error())?;
        let evidence = format!(
            "from the features alone, as a saved model predicts, the {} is {} instead of {}.",
            self.measure(),
            rounded(function),
            rounded(next)
        );
        finding("Recent readings matter", evidence).filter(|_| function > FUNCTION_GAP * next)
    }

    fn flagged(&self) -> Option<Finding> {
        let mut flagged = self.summary.sites.iter().filter(|site| site.state.flagged);
        let first = clipped(&flagged.next()?.site, LONGEST_NAME);
        let who = match flagged.count() {
            0 => format!("site “{first}”"),
            more => format!("“{first}” and {}", counted(more as u64, "other site")),
        };
        finding(
            "Check the sensors",
            format!("at the end, readings at {who} had changed while the neighbours' had not."),
        )
    }

    /// The name of the one number that errors are compared by.
    pub fn measure(&self) -> &'static str {
        if self.summary.classes.is_some() { "log loss" } else { "RMSE" }
    }
}
