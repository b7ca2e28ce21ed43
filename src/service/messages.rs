//! `list_messages`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::{MAX_ITEM_BYTES, Pager, json};
use super::session::Session;
use super::views::LISTED_BYTES;
use super::{Call, Error, Filters, MessageView, Notes, Paging, Result, Service};
use crate::index::{Entry, Timeline};
use crate::message::{Filter, Message};
use crate::search::{Direction, Position, page};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, clap::Args)]
pub struct ListMessages {
    /// A ref: the conversation on both sides of it
    #[arg(long, value_name = "REF")]
    pub around: Option<String>,
    /// A ref: its whole reply thread
    #[arg(long, value_name = "REF")]
    pub thread: Option<String>,
    /// Default: newest first; oldest first for around and thread
    #[arg(long, ignore_case = true)]
    pub sort: Option<Order>,
    /// Add each message's tapbacks
    #[arg(long)]
    #[serde(default)]
    pub include_reactions: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub paging: Paging,
    #[command(flatten)]
    #[serde(flatten)]
    pub filters: Filters,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Newest,
    Oldest,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct MessageList {
    pub messages: Vec<MessageView>,
    /// Who joined, left or renamed a group in the same stretch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<MessageView>,
    pub next_cursor: Option<String>,
    #[serde(flatten)]
    pub notes: Notes,
}

impl ListMessages {
    fn is_anchored(&self) -> bool {
        self.around.is_some() || self.thread.is_some()
    }

    pub fn direction(&self) -> Direction {
        match (self.sort, self.is_anchored()) {
            (Some(Order::Oldest), _) | (None, true) => Direction::Newer,
            (Some(Order::Newest), _) | (None, false) => Direction::Older,
        }
    }
}

impl Service {
    pub fn list_messages(&self, call: Call<'_>, request: ListMessages) -> Result<MessageList> {
        self.read(call.caller, |session| session.list_messages(&request))
    }
}

impl Session<'_> {
    fn list_messages(&self, asked: &ListMessages) -> Result<MessageList> {
        let identity = (&asked.around, &asked.thread, asked.sort, &asked.filters);
        let pager = Pager::<Position>::new(&asked.paging, self.settings.max_results, identity)?;
        // Whoever names a message has chosen to see it, junk or not.
        let include_junk = asked.filters.include_junk || asked.is_anchored();
        let (mut filter, mut notes) =
            self.resolve(&Filters { include_junk, ..asked.filters.clone() })?;
        self.end_open_range(&asked.filters, &mut filter, &mut notes);
        let direction = asked.direction();

        let corpus = self.corpus()?;
        let timeline = match (&asked.thread, &asked.around) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("thread", "give either this or around, not both"));
            }
            (Some(reference), None) => self.thread(self.message("thread", reference)?)?,
            (None, _) => corpus.timeline()?,
        };
        filter.admit_events();
        let mut from = pager.from;
        let centre = asked.around.as_ref().map(|it| self.message("around", it)).transpose()?;
        if let Some(centre) = &centre {
            let conversation = self.directory.conversation(filter.chat_among(centre.chats));
            filter
                .keep_chats(conversation.map_or(&centre.chats[..], |it| &it.chats).iter().copied());
            from =
                from.or_else(|| start_around(&timeline, &filter, centre, direction, pager.limit));
        }

        // A row may have changed since it was indexed, so go on until the page is full.
        let mut listed = Vec::new();
        while listed.len() <= pager.limit {
            let slots = page(&timeline, None, &filter, (direction, from), pager.limit + 1);
            let read = corpus.read(&timeline, slots.iter().copied(), &filter)?.into_iter();
            listed.extend(read.map(|(_, message)| message).filter(|it| self.shows_event(it)));
            match slots.get(pager.limit) {
                Some(&last) => from = Some(timeline.entry(last).position()),
                None => break,
            }
        }
        let view = |message: Message| {
            let position = (message.sent_at, message.rowid);
            let chat = filter.chat_among(message.chats);
            let view = match asked.include_reactions {
                true => self.view_with_reactions(message, chat, LISTED_BYTES)?,
                false => self.view(message, chat, LISTED_BYTES),
            };
            Result::<_>::Ok((view, position))
        };
        let centre = centre.filter(|_| pager.from.is_none());
        let before_centre = centre.and_then(|it| listed.iter().position(|at| at.rowid == it.rowid));
        let leading = listed.drain(..before_centre.unwrap_or(0)).map(view).try_collect()?;
        let views = nearest_that_fit(leading).map(Ok).chain(listed.into_iter().map(view));
        let (views, next_cursor) = pager.fill(views)?;
        let (events, messages) = views.into_iter().partition(|view| view.body.event.is_some());
        Ok(MessageList { messages, events, next_cursor, notes })
    }

    /// The message that began the thread of `member`, and every reply to it.
    fn thread(&self, member: Message) -> Result<Timeline> {
        let root = member.reply_to.unwrap_or(member.guid);
        let messages: Vec<_> = self.service.sources.store.read(|reader| {
            let rowids = reader.replies(&root)?.into_iter().chain(reader.rowid_of(&root)?);
            rowids.unique().map(|rowid| reader.message(rowid)).collect()
        })?;
        let entries = messages.iter().flatten().map(|it| Entry::of(it, &it.searchable()));
        Ok(Timeline::new(entries.collect()))
    }
}

/// Where a page must start, going in `direction`, to have `centre` in its middle.
fn start_around(
    timeline: &Timeline,
    filter: &Filter,
    centre: &Message,
    direction: Direction,
    limit: usize,
) -> Option<Position> {
    let from = Some((centre.sent_at, centre.rowid));
    let leading = (limit - 1) / 2;
    let back = page(timeline, None, filter, (direction.reversed(), from), leading + 1);
    back.get(leading).map(|&slot| timeline.entry(slot).position())
}

/// The last of `leading`, within half a page, so that long ones never push its centre off it.
fn nearest_that_fit<T: Serialize>(mut leading: Vec<T>) -> impl Iterator<Item = T> {
    let mut size = 0;
    let too_far = leading.iter().rposition(|item| {
        size += json(item).len();
        size > MAX_ITEM_BYTES / 2
    });
    leading.split_off(too_far.map_or(0, |at| at + 1)).into_iter()
}
