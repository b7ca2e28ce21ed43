//! What hybrid search puts first.

use chatdex::sample::{SampleCard, SampleChat};
use chatdex::search::{Mode, Weights};
use serde_json::{Value, json};

use crate::support::evaluation::{self, TUNING};
use crate::support::scene::{ANA, BEN, Drafting, HANA, ME, from};
use crate::support::{Client, Mac, texts};

fn ask(client: &mut Client, query: &str) -> Value {
    client.call("search_messages", json!({"query": query}))
}

fn readings(result: &Value) -> Vec<String> {
    let readings = result["read_as"].as_array().into_iter().flatten();
    readings
        .map(|it| format!("{} {}", it["role"].as_str().unwrap(), it["value"].as_str().unwrap()))
        .collect()
}

/// Says each line on a day of its own, so that none is another's context.
fn apart(mac: &Mac, lines: &[(&SampleChat, &str, &str)]) {
    for (day, (chat, sender, text)) in (1..).zip(lines) {
        mac.add(chat, from(sender, text).at(&format!("2024-06-{day:02}T12:00:00Z")));
    }
}

#[test]
fn the_demo_finds_the_wifi_password_without_those_words() {
    let mac = Mac::demo().with_model();
    let mut client = mac.serve_indexed();
    for mode in ["hybrid", "semantic"] {
        assert!(client.search(mode, "wifi password")[0].contains("pinecone-4417"), "{mode}");
    }
}

#[test]
fn a_short_answer_is_found_through_its_question_until_that_changes() {
    let mac = Mac::demo().with_model();
    let chat = mac.chat(&["+14155550177"]);
    let question = mac.say(&chat, ME, "whats the alarm passphrase");
    mac.say(&chat, "+14155550177", "tulip-garden-88");
    let mut client = mac.serve_indexed();
    let is_found = |client: &mut Client| {
        client.search("hybrid", "alarm passphrase")[..2].contains(&"tulip-garden-88".into())
    };
    assert!(is_found(&mut client));
    assert_eq!(client.search("keyword", "alarm passphrase"), ["whats the alarm passphrase"]);

    mac.store.edit(&question, "which flowers do you like").unwrap();
    client.wait_until_indexed();
    let hits = ask(&mut client, "alarm passphrase");
    assert!(!hits["messages"].to_string().contains("context"), "{hits}");
}

#[test]
fn a_name_raises_its_messages_and_rules_none_out() {
    let mac = Mac::with_friends().with_model();
    let (ana, ben) = (mac.chat(&[ANA]), mac.chat(&[BEN]));
    apart(
        &mac,
        &[
            (&ana, ANA, "the lease is signed"),
            (&ana, ME, "the lease is long"),
            (&ben, BEN, "the lease is fine"),
        ],
    );
    let mut client = mac.serve_indexed();
    for (query, reading, first) in [
        ("what did Ana say about the lease", "from Ana Lee", "the lease is signed"),
        ("annie's lease", "from Ana Lee", "the lease is signed"),
        ("what did I tell Ana about the lease", "from me", "the lease is long"),
        ("lease with Ben", "with Ben Ode", "the lease is fine"),
    ] {
        let result = ask(&mut client, query);
        assert_eq!((&readings(&result)[0][..], &texts(&result)[0][..]), (reading, first));
        assert_eq!(texts(&result).len(), 3);
    }
}

#[test]
fn a_name_may_be_a_word_or_the_topic() {
    let mac = Mac::new().with_model();
    mac.cards(
        "",
        &[SampleCard::new("Bill", "Ode", &[BEN]), SampleCard::new("Noor", "Sato", &[HANA])],
    );
    let [ana, bill, noor] = [ANA, BEN, HANA].map(|it| mac.chat(&[it]));
    apart(
        &mac,
        &[
            (&ana, ANA, "the electric bill arrived"),
            (&bill, BEN, "my parcel did arrive"),
            (&ana, ANA, "let's throw Noor a surprise party"),
            (&noor, HANA, "that party was loud"),
        ],
    );
    let mut client = mac.serve_indexed();
    let word = ask(&mut client, "did the bill arrive");
    assert!(readings(&word).is_empty());
    assert_eq!(texts(&word)[0], "the electric bill arrived");
    assert_eq!(client.search("hybrid", "what did Bill say")[0], "my parcel did arrive");
    let topic = ask(&mut client, "surprise party for Noor");
    assert_eq!(readings(&topic), ["about Noor Sato"]);
    assert_eq!(texts(&topic)[0], "let's throw Noor a surprise party");
}

#[test]
fn capitals_neither_make_a_name_nor_unmake_one() {
    let mac = Mac::new().with_model();
    let cards = [("Marcus", "Lee", ANA), ("Pizza", "Place", BEN), ("Will", "Sato", HANA)];
    mac.cards("", &cards.map(|(first, last, number)| SampleCard::new(first, last, &[number])));
    let [marcus, shop, will] = [ANA, BEN, HANA].map(|it| mac.chat(&[it]));
    apart(
        &mac,
        &[
            (&marcus, ANA, "I am moving to Leeds"),
            (&will, HANA, "pizza tonight, and you owe me 20"),
            (&will, HANA, "marcus is so funny"),
            (&shop, BEN, "we have new opening hours"),
        ],
    );
    let mut client = mac.serve_indexed();
    for spellings in
        [["where is Marcus moving", "where is marcus moving"], ["Pizza tonight", "pizza tonight"]]
    {
        let [typed, plain] = spellings.map(|query| client.search("hybrid", query));
        assert_eq!(typed, plain);
    }
    assert_eq!(client.search("hybrid", "where is marcus moving")[0], "I am moving to Leeds");
    assert!(client.search("hybrid", "Pizza tonight")[0].starts_with("pizza"));
    assert!(readings(&ask(&mut client, "what do i owe will")).contains(&"with Will Sato".into()));
}

#[test]
fn a_date_raises_its_messages_and_the_newer_wins_a_tie() {
    let mac = Mac::new().with_model();
    let chat = mac.chat(&[ANA]);
    for time in ["2022-03-10", "2023-07-10", "2023-03-10"] {
        mac.add(&chat, from(ANA, "rent is due").at(&format!("{time}T12:00:00Z")));
    }
    let mut client = mac.serve_indexed();
    for (query, month) in [("rent", "2023-07"), ("rent in March 2022", "2022-03")] {
        assert!(
            ask(&mut client, query)["messages"][0]["sent_at"].as_str().unwrap().starts_with(month)
        );
    }
}

#[test]
fn a_question_with_only_a_who_and_a_when_is_answered_by_those() {
    let mac = Mac::with_friends().with_model();
    let (ana, ben) = (mac.chat(&[ANA]), mac.chat(&[BEN]));
    apart(
        &mac,
        &[(&ana, ANA, "first"), (&ana, ANA, "tulips are out"), (&ben, BEN, "did Ana say so")],
    );
    let result = ask(&mut mac.serve_indexed(), "what did Ana say on 2 June 2024");
    assert_eq!(texts(&result)[0], "tulips are out");
    assert!(result.get("notices").is_none());
    let silent = ask(&mut mac.serve_indexed(), "what did Ana say on 4 June 2024");
    assert!(silent["notices"][0].as_str().unwrap().starts_with("Nothing matched well"));
}

#[test]
fn a_misspelling_is_corrected_and_nonsense_is_called_so() {
    let mac = Mac::demo().with_model();
    let mut client = mac.serve_indexed();
    let result = ask(&mut client, "lokcbox");
    assert_eq!(readings(&result), ["spelling lockbox"]);
    assert!(texts(&result)[0].contains("2719"));
    assert!(result.get("notices").is_none());
    assert!(
        ask(&mut client, "qzxv wjkp")["notices"][0]
            .as_str()
            .unwrap()
            .starts_with("Nothing matched well")
    );
}

#[test]
fn a_slip_is_corrected_to_what_was_meant_even_if_someone_once_made_it() {
    let mac = Mac::new().with_model();
    let chat = mac.chat(&[ANA]);
    apart(&mac, &[(&chat, ANA, "the brake at the restaurant"); 6]);
    for text in ["a new bottom bracket", "which resturant"] {
        mac.say(&chat, ANA, text);
    }
    let mut client = mac.serve_indexed();
    assert_eq!(readings(&ask(&mut client, "braket")), ["spelling bracket"]);
    let result = ask(&mut client, "resturant");
    assert_eq!(readings(&result), ["spelling restaurant"]);
    assert!(texts(&result)[..3].contains(&"which resturant".into()));
    let suggested = json!({"query": "resturant zebra", "search_mode": "keyword"});
    assert!(client.call("search_messages", suggested).get("notices").is_none());
}

#[test]
fn copies_and_one_long_exchange_leave_room_for_the_rest() {
    let mac = Mac::new().with_model();
    let (ana, ben) = (mac.chat(&[ANA]), mac.chat(&[BEN]));
    apart(&mac, &[(&ben, BEN, "dentist"); 12]);
    for n in 0..14 {
        mac.say(&ana, ANA, &format!("the dentist, part {n}"));
    }
    let other = "we moved house, so I have to find a new dentist";
    mac.add(&ben, from(BEN, other).at("2021-01-01T00:00:00Z"));
    let hits = mac.serve_indexed().search("hybrid", "dentist");
    assert!(hits[..10].contains(&other.into()), "{hits:?}");
}

#[test]
fn thousands_of_hidden_near_matches_take_no_place_on_the_shortlist() {
    let mac = Mac::with_friends().with_model().set("EXCLUDE", BEN);
    let (ana, ben) = (mac.chat(&[ANA]), mac.chat(&[BEN]));
    mac.say(&ana, ANA, "got my tooth filled");
    let say = |_| mac.store.say(&ben, Some(BEN), "dentist").map(drop);
    mac.store.batch(|_| (0..4000).try_for_each(say)).unwrap();
    assert_eq!(mac.serve_indexed().search("semantic", "dentist"), ["got my tooth filled"]);
}

#[test]
fn explain_shows_both_legs() {
    let mac = Mac::demo().with_model();
    let output = mac.run(&["search", "--explain", "-n", "1", "what did Kenji say about the bear"]);
    for part in ["back door", "keyword #1", "semantic #1", "sender +2.00", "Read \"Kenji\" as from"]
    {
        assert!(output.contains(part), "{output}");
    }
}

#[test]
fn the_evaluation_does_not_regress() {
    Mac::new().with_model();
    let home = tempfile::tempdir().unwrap();
    let guids = evaluation::write_store(home.path(), 2000);
    let mut service = evaluation::indexed_service(home.path());
    let questions = evaluation::questions(TUNING, &guids, &mut service);
    let score = evaluation::score(&service, Mode::Hybrid, &questions);
    assert!(score.hit >= 0.9 && score.reciprocal_rank >= 0.7, "{score:?}");

    // A list this short leaves out most of so small a store, as the usual one does of a large one.
    let weights = Weights { shortlist: 500, ..Weights::default() };
    let agreement = evaluation::agreement_with_exact_scan(&mut service, weights, &questions);
    assert!(agreement >= 0.97, "{agreement}");
}
