//! A message as clients see it. Empty fields are left out.

use std::ops::Not;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use schemars::JsonSchema;
use serde::Serialize;

use super::Result;
use super::room::Room;
use super::session::Session;
use crate::contacts::{BookStatus, Conversation};
use crate::message::{ChatId, Event, Flags, Handle, HandleId, Message, Time, shorten_name};
use crate::search::Reading;

/// How much of a message `get_message` shows at a time, how much a list, and how much of a neighbour.
pub(super) const DETAIL_BYTES: usize = 28_000;
pub(super) const LISTED_BYTES: usize = 8000;
pub(super) const CONTEXT_BYTES: usize = 800;
/// Enough for one from each of the 32 people that an iMessage group can have.
const REACTION_BYTES: usize = 5000;
/// A group without a name is called after this many of its members.
const NAMED_MEMBERS: usize = 4;

/// What a result says about itself.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Notes {
    /// How names and dates were understood.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read_as: Vec<Reading>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MessageView {
    #[serde(flatten)]
    pub body: MessageBody,
    pub chat_ref: String,
    pub chat_name: String,
}

/// A neighbour, which is in the chat of the message that it comes with.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ContextView {
    /// -1 is the message just before, 1 the one just after.
    pub offset: i32,
    #[serde(flatten)]
    pub body: MessageBody,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct MessageBody {
    #[serde(rename = "ref")]
    pub reference: String,
    #[serde(flatten)]
    pub author: Author,
    pub resolution: Resolution,
    pub from_me: bool,
    pub sent_at: String,
    pub subject: Option<String>,
    pub text: Option<String>,
    /// Something was left out for length; get_message has the whole text.
    #[serde(skip_serializing_if = "Not::not")]
    pub truncated: bool,
    /// Of a voice message.
    pub transcript: Option<String>,
    pub event: Option<String>,
    pub edited_at: Option<String>,
    pub reply_to: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reactions: Vec<ReactionView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<AttachmentView>,
    pub link: Option<LinkView>,
    #[serde(skip_serializing_if = "Not::not")]
    pub unread: bool,
    /// Send Later has yet to send it, at `sent_at`.
    #[serde(skip_serializing_if = "Not::not")]
    pub scheduled: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct Author {
    pub sender: String,
    pub contact_name: Option<String>,
}

impl Author {
    pub fn label(&self) -> &str {
        self.contact_name.as_ref().unwrap_or(&self.sender)
    }
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Resolved,
    Unknown,
    Ambiguous,
    Shortcode,
    Unavailable,
    #[serde(rename = "self")]
    Me,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct ReactionView {
    pub kind: &'static str,
    pub emoji: Option<String>,
    #[serde(flatten)]
    pub author: Author,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct AttachmentView {
    pub attachment_id: String,
    pub name: Option<String>,
    pub mime_type: Option<String>,
    pub bytes: i64,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct LinkView {
    pub url: String,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub site: Option<String>,
}

impl Session<'_> {
    /// RFC 3339, with the offset that was in force here at the time.
    pub fn local(&self, time: Time) -> String {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(0));
        let timestamp = Timestamp::from(time);
        PRINTER
            .timestamp_with_offset_to_string(&timestamp, self.now.time_zone().to_offset(timestamp))
    }

    pub fn author(&self, handle: HandleId) -> Author {
        let address =
            if handle == HandleId::ME { Some("me") } else { self.directory.address(handle) };
        Author {
            sender: address.unwrap_or("unknown").to_owned(),
            contact_name: self
                .directory
                .owner(handle)
                .and_then(|id| self.directory.people[id].name.clone()),
        }
    }

    pub fn resolution(&self, handle: HandleId, author: &Author) -> Resolution {
        match &author.contact_name {
            _ if handle == HandleId::ME => Resolution::Me,
            Some(_) if self.directory.owners(handle).len() > 1 => Resolution::Ambiguous,
            Some(_) => Resolution::Resolved,
            None if self.directory.address(handle).is_some_and(Handle::is_short_code) => {
                Resolution::Shortcode
            }
            None if self.directory.contacts == BookStatus::Read => Resolution::Unknown,
            None => Resolution::Unavailable,
        }
    }

    pub fn members<'a>(&'a self, conversation: &'a Conversation) -> impl Iterator<Item = HandleId> {
        conversation.members.iter().copied().filter(|&it| self.privacy.shows_handle(it))
    }

    /// Each person once, by name where they have one.
    pub fn member_names<'a>(
        &'a self,
        conversation: &'a Conversation,
    ) -> impl Iterator<Item = &'a str> {
        let people = self.members(conversation).filter_map(|it| self.directory.owner(it));
        people.unique().map(|id| self.directory.people[id].label())
    }

    pub fn chat_name(&self, conversation: &Conversation) -> String {
        conversation.title.clone().unwrap_or_else(|| {
            let mut names = self.member_names(conversation);
            let named = names.by_ref().take(NAMED_MEMBERS).join(", ");
            match names.count() {
                0 if named.is_empty() => "(no name)".into(),
                0 => named,
                others => format!("{named} and {others} more"),
            }
        })
    }

    pub fn view(&self, message: Message, chat: ChatId, most_bytes: usize) -> MessageView {
        let conversation = self.directory.conversation(chat);
        MessageView {
            chat_ref: conversation.map(|it| it.reference.clone()).unwrap_or_default(),
            chat_name: conversation.map(|it| self.chat_name(it)).unwrap_or_default(),
            body: self.body(message, most_bytes),
        }
    }

    pub fn body(&self, message: Message, most_bytes: usize) -> MessageBody {
        let author = self.author(message.sender);
        let (scheduled, content) = (message.is_scheduled(), message.content);
        // Whatever else a message holds, half of the room is kept for its words.
        let mut room = Room::new(most_bytes / 2);
        let subject = room.optional(content.subject);
        let attachments = room.items(message.attachments.into_iter().map(|file| AttachmentView {
            attachment_id: file.guid,
            name: file.name,
            mime_type: file.mime_type,
            bytes: file.bytes,
        }));
        let link = content.link.map(|link| LinkView {
            title: room.optional(link.title),
            url: room.text(link.url),
            site: room.optional(link.site),
            summary: room.optional(link.summary),
        });
        room.widen(most_bytes / 2);
        MessageBody {
            reference: message.guid,
            resolution: self.resolution(message.sender, &author),
            from_me: message.sender == HandleId::ME,
            sent_at: self.local(message.sent_at),
            subject,
            text: room.optional(Some(content.text)),
            transcript: room.optional(content.transcript),
            truncated: room.is_exceeded,
            event: message.event.map(|event| self.tell(message.sender, event)),
            edited_at: message.edited_at.map(|time| self.local(time)),
            reply_to: message.reply_to,
            reactions: Vec::new(),
            attachments,
            link,
            scheduled,
            unread: message.flags.contains(Flags::UNREAD),
            author,
        }
    }

    /// As [`Session::view`], with the tapbacks that stand.
    pub fn view_with_reactions(
        &self,
        message: Message,
        chat: ChatId,
        most_bytes: usize,
    ) -> Result<MessageView> {
        let reactions = self.service.sources.store.read(|reader| reader.reactions(&message))?;
        let shown = reactions.into_iter().filter(|it| self.privacy.shows_handle(it.sender));
        let (mut view, mut room) =
            (self.view(message, chat, most_bytes), Room::new(REACTION_BYTES));
        view.body.reactions = room.items(shown.map(|it| ReactionView {
            kind: it.kind,
            emoji: it.emoji,
            author: self.author(it.sender),
        }));
        view.body.truncated |= room.is_exceeded;
        Ok(view)
    }

    /// An event that befell someone hidden is hidden with them.
    pub fn shows_event(&self, message: &Message) -> bool {
        !matches!(message.event, Some(Event::Added(it) | Event::Removed(it)) if !self.privacy.shows_handle(it))
    }

    /// An event as a sentence, as Messages would put it to the user.
    fn tell(&self, actor: HandleId, event: Event) -> String {
        let called = |handle, user: &str| match handle {
            HandleId::ME => user.to_owned(),
            HandleId::UNKNOWN => "Someone".to_owned(),
            _ => self.author(handle).label().to_owned(),
        };
        let deed = match event {
            Event::Added(other) => format!("added {}", called(other, "you")),
            Event::Removed(other) => format!("removed {}", called(other, "you")),
            Event::Renamed(Some(name)) => {
                format!("named the conversation \"{}\"", shorten_name(&name))
            }
            Event::Renamed(None) => "removed the conversation's name".into(),
            Event::ChangedNumber => "switched to another number".into(),
            Event::Left => "left the conversation".into(),
            Event::ChangedPhoto => "changed the group photo".into(),
            Event::ChangedBackground => "changed the background".into(),
            Event::SharedLocation => "started or stopped sharing a location".into(),
            Event::KeptAudio => "kept an audio message".into(),
            Event::Called => "started a call".into(),
            Event::Other => "changed something in the conversation".into(),
        };
        format!("{} {deed}", called(actor, "You"))
    }
}
