//! The ranking evaluation: `cargo bench --bench ranking`. docs/ranking.md has the method.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;

use chatdex::search::{Mode, Weights};
use chatdex::service::Service;
use clap::Parser;
use itertools::Itertools;
use support::evaluation::{self, Question, Score, TEST, TUNING};

#[derive(Parser)]
struct Options {
    /// How many other messages to hide the conversations among
    #[arg(long, default_value_t = 100_000)]
    messages: usize,
    /// Score this home folder instead. Its questions.json lists {question, evidence: [guid]}
    #[arg(long)]
    home: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    if let Some(home) = options.home {
        let questions = std::fs::read(home.join("questions.json")).unwrap();
        let questions: Vec<Question> = serde_json::from_slice(&questions).unwrap();
        return report("questions.json", &mut evaluation::indexed_service(&home), &questions);
    }
    let home = tempfile::tempdir().unwrap();
    let guids = evaluation::write_store(home.path(), options.messages);
    let mut service = evaluation::indexed_service(home.path());
    for (name, half) in [("tuning half", TUNING), ("test half", TEST)] {
        let questions = evaluation::questions(half, &guids, &mut service);
        report(name, &mut service, &questions);
    }
}

fn report(name: &str, service: &mut Service, questions: &[Question]) {
    println!("\n{:32} recall@10  hit@10  MRR@10", format!("{name}, {} queries", questions.len()));
    let all = Weights::default();
    let rows = [
        ("hybrid", Mode::Hybrid, all),
        ("semantic", Mode::Semantic, all),
        ("keyword", Mode::Keyword, all),
        ("hybrid without meaning", Mode::Hybrid, Weights { cosine: 0.0, ..all }),
        (
            "  without neighbours",
            Mode::Hybrid,
            Weights { window: 0.0, previous: 0.0, next: 0.0, ..all },
        ),
        ("  without questions", Mode::Hybrid, Weights { answer: 1.0, reply: 0.0, ..all }),
        ("  without people and chats", Mode::Hybrid, Weights { sender: 0.0, chat: 0.0, ..all }),
        ("  without dates", Mode::Hybrid, Weights { date: 0.0, ..all }),
        (
            "  without kinds of answer",
            Mode::Hybrid,
            Weights { kind: 0.0, question: 0.0, detail: 0.0, ..all },
        ),
        ("  without facets", Mode::Hybrid, Weights { balance: 0.0, ..all }),
        ("  without echoes lowered", Mode::Hybrid, Weights { echo: 0.0, ..all }),
        ("  without length", Mode::Hybrid, Weights { length: 0.0, ..all }),
        ("  without spelling", Mode::Hybrid, Weights { correction: 0.0, ..all }),
        ("  without variety", Mode::Hybrid, Weights { repeat: 1.0, crowd: 1.0, ..all }),
    ];
    let agreement = evaluation::agreement_with_exact_scan(service, all, questions);
    println!("{:32} {agreement:9.3}", "(shortlist against exact scan)");
    for (label, mode, weights) in rows {
        service.weights = weights;
        print_row(label, evaluation::score(service, mode, questions));
    }
    service.weights = all;
    let kinds = questions.iter().cloned().into_group_map_by(|it| it.kind.clone());
    for (kind, questions) in kinds.iter().sorted_by_key(|it| it.0).filter(|it| !it.0.is_empty()) {
        let label = format!("{kind}, {} queries", questions.len());
        print_row(&label, evaluation::score(service, Mode::Hybrid, questions));
    }
}

fn print_row(label: &str, Score { recall, hit, reciprocal_rank }: Score) {
    println!("{label:32} {recall:9.3} {hit:7.3} {reciprocal_rank:7.3}");
}
