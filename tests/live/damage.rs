//! Each file of the index is cut short, corrupted and deleted in turn, and repairs itself.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use chatdex::index::Entry;
use itertools::Itertools;

use crate::contents::{Contents, assert_equals_fresh, assert_vectors_are_true};
use crate::rig::{files, mac_with_chat};
use crate::support::{Mac, eventually};

#[derive(Clone, Copy, Debug)]
enum Harm {
    Cut,
    Corrupt,
    Delete,
}

/// Damage is noticed by a file's time, which moves in ticks of up to 10 ms.
fn wait_for_a_tick() {
    std::thread::sleep(std::time::Duration::from_millis(20));
}

impl Harm {
    fn apply(self, path: &Path) {
        wait_for_a_tick();
        let (bytes, file) = (fs::read(path).unwrap(), OpenOptions::new().write(true).open(path));
        let third = bytes.len() / 3;
        let flipped = Vec::from_iter(bytes[third..].iter().take(12).map(|byte| !byte));
        match self {
            Self::Cut => file.unwrap().set_len(third as u64).unwrap(),
            Self::Corrupt => file.unwrap().write_all_at(&flipped, third as u64).unwrap(),
            Self::Delete => fs::remove_file(path).unwrap(),
        }
    }
}

const KINDS: [&str; 14] = [
    "state.json",
    "writer.lock",
    "entries",
    "links",
    ".vectors",
    ".signs",
    "meta.json",
    ".managed.json",
    ".term",
    ".idx",
    ".pos",
    ".fast",
    ".fieldnorm",
    ".store",
];
/// They only speak to backup tools and Spotlight.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", ".metadata_never_index"];

const TEXTS: [&str; 4] = ["the ferry leaves at noon", "bring a coat", "which pier?", "pier nine"];

fn indexed_mac(with_model: bool) -> Mac {
    let (mac, chat) = mac_with_chat();
    let mac = if with_model { mac.with_model() } else { mac };
    TEXTS.iter().for_each(|text| drop(mac.hear(&chat, text)));
    mac.run(&["index"]);
    mac
}

/// Runs `case` for each harm to each kind of file, giving it the means to do that harm.
fn in_turn(case: impl Fn(&Mac, &dyn Fn()) + Sync) {
    let harms = [Harm::Cut, Harm::Corrupt, Harm::Delete];
    let cases = Vec::from_iter(itertools::iproduct!(&KINDS, harms));
    let run = |(kind, harm): (&&str, Harm)| {
        let has_vectors = [".vectors", ".signs"].contains(kind);
        let mac = indexed_mac(has_vectors);
        let do_harm = || {
            let is_it = |file: &&PathBuf| file.to_str().unwrap().ends_with(kind);
            harm.apply(files(&mac.index_root()).iter().find(is_it).unwrap());
        };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            case(&mac, &do_harm);
            assert_equals_fresh(&mac);
            has_vectors.then(|| assert_vectors_are_true(&mac));
        }));
        outcome.err().map(|_| format!("{harm:?} {kind}"))
    };
    // The cases spend their time waiting, so several run at once.
    let failed: Vec<_> = std::thread::scope(|scope| {
        let shares = cases.chunks(cases.len().div_ceil(8));
        let shares = shares.map(|share| {
            scope.spawn(|| share.iter().copied().filter_map(&run).collect::<Vec<_>>())
        });
        Vec::from_iter(shares).into_iter().flat_map(|it| it.join().unwrap()).collect()
    });
    assert_eq!(failed, [""; 0]);
}

#[test]
fn no_kind_of_file_is_left_out() {
    let mac = indexed_mac(true);
    for file in files(&mac.index_root()) {
        assert!(
            KINDS.iter().chain(&MARKERS).any(|kind| file.to_str().unwrap().ends_with(kind)),
            "{file:?}"
        );
    }
}

#[test]
fn a_single_search_repairs_it_and_answers() {
    in_turn(|mac, do_harm| {
        do_harm();
        assert_eq!(mac.search("exact", "ferry"), [TEXTS[0]]);
        assert_eq!(mac.search("keyword", "pier").len(), 2);
        eventually("it is whole", || {
            assert_eq!(mac.search("hybrid", "ferry")[0], TEXTS[0]);
            mac.json(&["status"])["state"] == "complete"
        });
    });
}

#[test]
fn a_starting_server_repairs_it() {
    in_turn(|mac, do_harm| {
        let before = mac.progress().opened_at;
        do_harm();
        let mut client = mac.serve();
        eventually("it has opened the index", || mac.progress().opened_at > before);
        assert_eq!(client.search("exact", "ferry"), [TEXTS[0]]);
        client.wait_until_indexed();
        assert!(client.hang_up().success());
    });
}

#[test]
fn a_running_server_notices_and_repairs_it_unasked() {
    in_turn(|mac, do_harm| {
        let mut client = mac.serve_at_rest();
        assert_eq!(client.search("keyword", "ferry"), [TEXTS[0]]);
        let sound = files(&mac.index_root()).into_iter().map(|it| (fs::read(&it).unwrap(), it));
        let (sound, before) = (Vec::from_iter(sound), mac.progress().opened_at);
        do_harm();
        let (bytes, harmed) = (sound.iter())
            .find(|(bytes, file)| fs::read(file).ok().as_ref() != Some(bytes))
            .unwrap_or(&sound[0]);
        eventually("it has noticed", || {
            mac.progress().opened_at > before || fs::read(harmed).ok().as_ref() == Some(bytes)
        });
        assert_eq!(client.search("exact", "ferry"), [TEXTS[0]]);
        client.wait_until_indexed();
        client.comes_to_find("pier", &TEXTS[2..]);
        assert!(client.hang_up().success());
    });
}

/// Reading a map past its file's end would kill the process. Only large files are mapped.
#[test]
fn a_search_just_after_mapped_terms_are_cut_is_answered() {
    let (mac, chat) = mac_with_chat();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let word = |_| String::from_iter((0..9).map(|_| rng.lowercase()));
        mac.hear(&chat, &(0..200).map(word).join(" "));
    }
    mac.hear(&chat, TEXTS[0]);
    for mode in ["keyword", "exact", "hybrid"] {
        let mut client = mac.serve_at_rest();
        assert_eq!(client.search(mode, "ferry")[0], TEXTS[0]);
        let mut large = files(&mac.index_root());
        large.retain(|file| file.metadata().is_ok_and(|it| it.len() > 64 * 1024));
        assert!(large.iter().any(|file| file.extension() == Some("term".as_ref())));
        large.iter().for_each(|file| drop(fs::File::create(file).unwrap()));
        assert_eq!(client.search(mode, "ferry")[0], TEXTS[0], "{mode}");
        assert!(client.hang_up().success());
    }
}

#[test]
fn any_one_flipped_byte_of_an_entry_is_repaired() {
    let mac = indexed_mac(false);
    let fresh = Contents::fresh(&mac);
    for offset in (0..size_of::<Entry>()).step_by(2) {
        let path = mac.folder().generation(mac.progress().generation).join("entries");
        let mut bytes = fs::read(&path).unwrap();
        let last = bytes.len() - size_of::<Entry>();
        bytes[last + offset] ^= 0x10;
        wait_for_a_tick();
        fs::write(path, bytes).unwrap();
        assert_eq!(mac.search("keyword", "pier").len(), 2);
        assert!(Contents::of(&mac.folder()).unwrap() == fresh, "byte {offset}");
    }
}
