//! Scores search on labelled queries. `benches/ranking.rs` runs it in full.

use std::collections::HashMap;
use std::path::Path;

use chatdex::sample::{SampleStore, Script};
use chatdex::search::{Mode, Weights};
use chatdex::service::{Call, Caller, Goal, Paging, SearchMessages, Service, Settings};
use clap::Parser;
use serde::Deserialize;

const CONVERSATIONS: &str = include_str!("../../fixtures/evaluation/conversations.toml");
pub const TUNING: &str = include_str!("../../fixtures/evaluation/tuning.toml");
pub const TEST: &str = include_str!("../../fixtures/evaluation/test.toml");

#[derive(Clone, Deserialize)]
pub struct Question {
    #[serde(alias = "question")]
    pub text: String,
    #[serde(default)]
    pub kind: String,
    /// The guids of the messages that answer it.
    #[serde(alias = "evidence")]
    pub answers: Vec<String>,
}

#[derive(Deserialize)]
struct Half {
    today: jiff::civil::Date,
    query: Vec<Question>,
}

/// Means over the questions, of the first ten hits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    /// The share of the answers that were found.
    pub recall: f64,
    /// Whether any was.
    pub hit: f64,
    pub reciprocal_rank: f64,
}

/// Hides the conversations among `noise` other messages. Returns the guid for each id.
pub fn write_store(home: &Path, noise: usize) -> HashMap<String, String> {
    let store = SampleStore::create(home).unwrap();
    store.add_history(noise, 1).unwrap();
    store.add_script(&Script::parse(CONVERSATIONS).unwrap()).unwrap()
}

pub fn indexed_service(home: &Path) -> Service {
    let mut settings = Settings::parse_from(["chatdex"]);
    settings.model_dir = Some(super::model_root());
    let service = Service::new(settings.for_sample(home));
    service.model().unwrap().fetch(&indicatif::ProgressBar::hidden()).unwrap();
    service.bring_up_to_date(Goal::Whole, |_| ()).unwrap();
    service.stop_indexing();
    service
}

/// The questions of [`TUNING`] or [`TEST`]. It sets the service's day to theirs.
pub fn questions(
    half: &str,
    guids: &HashMap<String, String>,
    service: &mut Service,
) -> Vec<Question> {
    let Half { today, mut query } = toml::from_str(half).unwrap();
    service.asked_on =
        Some(today.at(20, 0, 0, 0).to_zoned_datetime(jiff::tz::TimeZone::system()).unwrap());
    for answer in query.iter_mut().flat_map(|question| &mut question.answers) {
        answer.clone_from(&guids[answer.as_str()]);
    }
    query
}

fn first_ten(service: &Service, mode: Mode, question: &Question) -> Vec<String> {
    let paging = Paging { limit: Some(10), cursor: None };
    let request = SearchMessages {
        query: question.text.clone(),
        search_mode: mode,
        paging,
        ..Default::default()
    };
    let hits = service.search_messages(Call::by(&Caller::owner()), request).unwrap().messages;
    hits.into_iter().map(|hit| hit.message.body.reference).collect()
}

/// How much of an exact scan's first ten a semantic search with these weights finds.
pub fn agreement_with_exact_scan(
    service: &mut Service,
    weights: Weights,
    questions: &[Question],
) -> f64 {
    let [exact, fast] = [Weights { shortlist: usize::MAX, ..weights }, weights].map(|weights| {
        service.weights = weights;
        Vec::from_iter(questions.iter().map(|it| first_ten(service, Mode::Semantic, it)))
    });
    let pairs = fast.iter().zip(&exact);
    let shared = pairs.map(|(fast, exact)| fast.iter().filter(|it| exact.contains(it)).count());
    shared.sum::<usize>() as f64 / exact.concat().len() as f64
}

pub fn score_one(service: &Service, mode: Mode, question: &Question) -> Score {
    let ranks = (1..)
        .zip(first_ten(service, mode, question))
        .filter(|(_, hit)| question.answers.contains(hit));
    let ranks: Vec<u8> = ranks.map(|(rank, _)| rank).collect();
    Score {
        recall: ranks.len() as f64 / question.answers.len() as f64,
        hit: f64::from(!ranks.is_empty()),
        reciprocal_rank: ranks.first().map_or(0.0, |&rank| f64::from(rank).recip()),
    }
}

pub fn score(service: &Service, mode: Mode, questions: &[Question]) -> Score {
    let scores: Vec<_> = questions.iter().map(|it| score_one(service, mode, it)).collect();
    let mean = |part: fn(&Score) -> f64| scores.iter().map(part).sum::<f64>() / scores.len() as f64;
    Score {
        recall: mean(|it| it.recall),
        hit: mean(|it| it.hit),
        reciprocal_rank: mean(|it| it.reciprocal_rank),
    }
}
