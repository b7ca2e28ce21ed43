//! Lays results out for a person to read.

use std::io::{Result, Write};

use console::{Alignment, measure_text_width, pad_str, style};
use indicatif::HumanCount;
use itertools::Itertools;

use super::terminal::{Highlighter, harmless};
use crate::search::{Direction, Explanation, LegScore};
use crate::service::{
    ChatList, MessageBody, MessageCount, MessageList, MessageView, Notes, SearchResult,
};

const BAR_WIDTH: u64 = 40;
const NAME_WIDTH: usize = 36;

pub fn hits(result: &SearchResult, highlighter: &Highlighter, out: &mut dyn Write) -> Result<()> {
    for hit in &result.messages {
        heading(&hit.message, out)?;
        let (before, after) = hit.context.split_at(hit.context.partition_point(|it| it.offset < 0));
        let neighbour = |body, out: &mut dyn Write| {
            lines(body, &Highlighter::Nothing)
                .try_for_each(|line| writeln!(out, "  {}", style(line).dim()))
        };
        before.iter().try_for_each(|it| neighbour(&it.body, out))?;
        let marker = if hit.context.is_empty() { ' ' } else { '>' };
        lines(&hit.message.body, highlighter)
            .try_for_each(|line| writeln!(out, "{marker} {line}"))?;
        after.iter().try_for_each(|it| neighbour(&it.body, out))?;
        if let Some(explanation) = &hit.explanation {
            writeln!(out, "  {}", style(explain(explanation)).dim())?;
        }
        writeln!(out)?;
    }
    footer(result.messages.is_empty(), &result.notes, &result.next_cursor, out)
}

fn explain(Explanation { score, keyword, semantic, boost, .. }: &Explanation) -> String {
    let legs =
        [("keyword", keyword), ("semantic", semantic)].into_iter().filter_map(|(name, leg)| {
            leg.map(|LegScore { rank, own, context }| {
                format!("{name} #{rank} (own {own:.2}, context {context:.2})")
            })
        });
    let boosts = [
        ("sender", boost.sender),
        ("chat", boost.chat),
        ("date", boost.date),
        ("kind", boost.kind),
        ("echo", boost.echo),
        ("length", boost.length),
    ];
    let boosts = boosts
        .into_iter()
        .filter(|(_, it)| *it != 0.0)
        .map(|(name, it)| format!("{name} {it:+.2}"));
    format!("score {score:.3}: {}", legs.chain(boosts).join(", "))
}

pub fn messages(list: &MessageList, direction: Direction, out: &mut dyn Write) -> Result<()> {
    let is_newest_first = direction == Direction::Older;
    let comes_first =
        |a: &&MessageView, b: &&MessageView| (instant(a) > instant(b)) == is_newest_first;
    for message in list.messages.iter().merge_by(&list.events, comes_first) {
        heading(message, out)?;
        lines(&message.body, &Highlighter::Nothing)
            .try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    footer(list.messages.is_empty() && list.events.is_empty(), &list.notes, &list.next_cursor, out)
}

fn instant(message: &MessageView) -> Option<jiff::Timestamp> {
    message.body.sent_at.parse().ok()
}

pub fn chats(list: &ChatList, out: &mut dyn Write) -> Result<()> {
    let width = column_width(list.chats.iter().map(|chat| &chat.name));
    for chat in &list.chats {
        let unread = if chat.unread_count > 0 {
            format!(" ({} unread)", chat.unread_count)
        } else {
            String::new()
        };
        let (time, count) =
            (minute(&chat.last_message_at), HumanCount(chat.message_count).to_string());
        let reference = style(harmless(&chat.chat_ref)).dim();
        writeln!(out, "{time}  {}  {count:>7}{unread}  {reference}", column(&chat.name, width))?;
    }
    footer(list.chats.is_empty(), &list.notes, &list.next_cursor, out)
}

pub fn count(count: &MessageCount, out: &mut dyn Write) -> Result<()> {
    let width = column_width(count.groups.iter().map(|group| &group.label));
    let largest = count.groups.iter().map(|group| group.count).max().unwrap_or(1);
    for group in &count.groups {
        let bar = style("█".repeat((group.count * BAR_WIDTH).div_ceil(largest) as usize)).cyan();
        writeln!(
            out,
            "{}  {:>7}  {bar}",
            column(&group.label, width),
            HumanCount(group.count).to_string()
        )?;
    }
    let [total, sent, received] = [count.total, count.sent, count.received].map(HumanCount);
    writeln!(out, "{total} in all: {sent} sent, {received} received")?;
    footer(false, &count.notes, &count.next_cursor, out)
}

fn column_width<'a>(cells: impl Iterator<Item = &'a String>) -> usize {
    cells.map(|cell| measure_text_width(&harmless(cell))).max().unwrap_or(0).min(NAME_WIDTH)
}

fn column(cell: &str, width: usize) -> String {
    let cell = harmless(cell);
    let ellipsis = (measure_text_width(&cell) > width).then_some("…");
    pad_str(&cell, width, Alignment::Left, ellipsis).into_owned()
}

/// `2026-08-14 17:40`, from RFC 3339.
fn minute(time: &str) -> String {
    time[..16].replace('T', " ")
}

fn heading(message: &MessageView, out: &mut dyn Write) -> Result<()> {
    let (time, chat) = (minute(&message.body.sent_at), harmless(&message.chat_name));
    let reference = harmless(&message.body.reference);
    writeln!(out, "{}  {}  {}", style(time).green(), style(chat).cyan(), style(reference).dim())
}

/// All that a message holds. Later lines are indented, so that none can pass for a heading.
fn lines(body: &MessageBody, highlighter: &Highlighter) -> impl Iterator<Item = String> {
    let tagged = |tag: &str, text: &str| format!("[{tag}: {text}]");
    let link =
        body.link.iter().map(|link| tagged("link", link.title.as_ref().unwrap_or(&link.url)));
    let files = body
        .attachments
        .iter()
        .map(|file| tagged("file", file.name.as_deref().unwrap_or("no name")));
    let reactions = body
        .reactions
        .iter()
        .map(|it| tagged(it.emoji.as_deref().unwrap_or(it.kind), it.author.label()));
    let mut parts = (body.subject.iter().chain(&body.text).chain(&body.event).cloned())
        .chain(body.transcript.iter().map(|text| tagged("voice", text)))
        .chain(link.chain(files).chain(reactions))
        .chain(body.edited_at.iter().map(|_| "[edited]".into()))
        .chain(body.scheduled.then(|| "[not sent yet]".into()))
        .chain(body.truncated.then(|| "[cut short]".into()));
    let author = style(harmless(body.author.label())).bold();
    let text = parts.join("\n").replace("\r\n", "\n").replace('\r', "\n");
    let painted = text.split('\n').enumerate().map(|(number, line)| match number {
        0 if body.event.is_none() => format!("{author}: {}", highlighter.paint(line)),
        _ => format!("  {}", highlighter.paint(line)),
    });
    painted.collect_vec().into_iter()
}

fn footer(
    is_empty: bool,
    notes: &Notes,
    next_cursor: &Option<String>,
    out: &mut dyn Write,
) -> Result<()> {
    let readings =
        notes.read_as.iter().map(|it| format!("Read \"{}\" as {}: {}", it.text, it.role, it.value));
    let nothing = is_empty.then(|| "Nothing found.".to_owned());
    let more = next_cursor.iter().map(|cursor| format!("For more, add --cursor {cursor}"));
    let mut lines =
        nothing.into_iter().chain(readings).chain(notes.notices.iter().cloned()).chain(more);
    lines.try_for_each(|line| writeln!(out, "{}", style(harmless(&line)).dim()))
}
