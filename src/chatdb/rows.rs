//! Turns message rows into [`Message`]s. The visibility rule lives here.

use std::ops::RangeInclusive;

use rusqlite::types::ValueRef;
use rusqlite::{OptionalExtension, Params, Result, Row};

use super::content::Body;
use super::schema::{bytes, id, integer, text};
use super::{Reader, payload, redact};
use crate::message::{Attachment, ChatId, Event, Flags, Handle, HandleId, Message, RowId, Time};

/// The columns from [`Column::Guid`] on.
pub(super) const COLUMNS: &str = "m.guid m.date m.text m.attributedBody m.subject m.payload_data \
    m.handle_id m.is_from_me m.is_read m.is_spam m.is_empty m.is_audio_message m.date_edited \
    m.date_retracted m.associated_message_type m.thread_originator_guid m.item_type \
    m.group_action_type m.other_handle m.group_title m.schedule_type";

const SEND_LATER: i64 = 2;

#[derive(Clone, Copy)]
enum Column {
    RowId,
    Chat,
    Address,
    HasFiles,
    Guid,
    Date,
    Text,
    Blob,
    Subject,
    Payload,
    Handle,
    IsFromMe,
    IsRead,
    IsSpam,
    IsEmpty,
    IsAudio,
    DateEdited,
    DateRetracted,
    Association,
    Thread,
    ItemType,
    GroupAction,
    OtherHandle,
    GroupTitle,
    Schedule,
}

struct MessageRow<'a>(&'a Row<'a>);

impl<'a> MessageRow<'a> {
    fn get(&self, column: Column) -> ValueRef<'a> {
        self.0.get_ref_unwrap(column as usize)
    }

    fn integer(&self, column: Column) -> i64 {
        integer(self.get(column))
    }

    fn is(&self, column: Column) -> bool {
        self.integer(column) != 0
    }

    fn handle(&self, column: Column) -> HandleId {
        HandleId(id(self.get(column)))
    }

    /// With neither a chat nor a handle, a row is the leftover of a deleted chat.
    fn chat(&self) -> Option<ChatId> {
        match (id(self.get(Column::Chat)), self.get(Column::Address)) {
            (0, ValueRef::Null) => None,
            (0, _) => Some(ChatId::unfiled(self.handle(Column::Handle))),
            (chat, _) => Some(ChatId(chat)),
        }
    }

    /// On an outgoing row the handle is the recipient's.
    fn sender(&self) -> HandleId {
        if self.is(Column::IsFromMe) { HandleId::ME } else { self.handle(Column::Handle) }
    }

    /// Stickers on a bubble, tapbacks, their removals and poll votes. 2 and 3 are app messages.
    fn is_reaction(&self) -> bool {
        self.integer(Column::Association) >= 1000
    }

    fn event(&self) -> Option<Event> {
        // The user has no handle.
        let other = match self.handle(Column::OtherHandle) {
            HandleId::UNKNOWN => HandleId::ME,
            other => other,
        };
        let kind = self.integer(Column::ItemType);
        Some(match (kind, self.integer(Column::GroupAction)) {
            (0, _) => return None,
            (1, 0) if other == self.sender() => Event::ChangedNumber,
            (1, 0) => Event::Added(other),
            (1, _) => Event::Removed(other),
            (2, _) => Event::Renamed(text(self.get(Column::GroupTitle))),
            (3, 0) => Event::Left,
            (3, 1 | 2) => Event::ChangedPhoto,
            (3, _) => Event::ChangedBackground,
            (4, _) => Event::SharedLocation,
            (5, _) => Event::KeptAudio,
            (6, _) => Event::Called,
            _ => Event::Other,
        })
    }
}

impl Reader {
    /// The visible messages and events among `rows`, in ROWID order, each once.
    pub fn messages(&self, rows: RangeInclusive<RowId>) -> Result<Vec<Message>> {
        self.select(&self.sql.messages, rows.into_inner())
    }

    /// As [`Reader::messages`], less some that cannot hold `core`: ASCII letters and digits.
    pub fn messages_like(&self, rows: RangeInclusive<RowId>, core: &str) -> Result<Vec<Message>> {
        if core.is_empty() || redact::MARKER.contains(core) {
            return self.messages(rows);
        }
        let params = (rows.start(), rows.end(), format!("%{core}%"));
        self.select(&self.sql.messages_like, params)
    }

    pub fn message(&self, rowid: RowId) -> Result<Option<Message>> {
        Ok(self.select(&self.sql.message, [rowid])?.pop())
    }

    /// The row that has `guid`, visible or not.
    pub fn rowid_of(&self, guid: &str) -> Result<Option<RowId>> {
        let sql = "SELECT ROWID FROM message WHERE guid = ?1";
        let mut statement = self.connection.prepare_cached(sql)?;
        statement.query_row([guid], |row| row.get(0)).optional()
    }

    fn select(&self, sql: &str, params: impl Params) -> Result<Vec<Message>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        let mut messages: Vec<Message> = Vec::new();
        while let Some(row) = rows.next()? {
            let row = MessageRow(row);
            let Some(chat) = row.chat() else { continue };
            match messages.last_mut() {
                Some(same) if same.rowid == row.integer(Column::RowId) => {
                    same.chats = [same.chats[0].min(chat), same.chats[1].max(chat)];
                }
                _ => messages.extend(self.visible(&row, chat)?),
            }
        }
        Ok(messages)
    }

    /// Recently Deleted is ruled out by the statement; the rest of the rule is here.
    fn visible(&self, row: &MessageRow<'_>, chat: ChatId) -> Result<Option<Message>> {
        if row.is_reaction() || row.is(Column::DateRetracted) {
            return Ok(None);
        }
        let edited_at = Time::from_optional_column(row.integer(Column::DateEdited));
        let mut body = Body::read(bytes(row.get(Column::Blob)), bytes(row.get(Column::Text)));
        // An unsend looks like an edit that left nothing.
        if edited_at.is_some() && (body.is_absent || row.is(Column::IsEmpty)) {
            return Ok(None);
        }
        let rowid = row.integer(Column::RowId);
        if self.is_spelled_tapback(chat, rowid, &body.content.text)? {
            return Ok(None);
        }
        body.content.subject = text(row.get(Column::Subject));
        let payload = bytes(row.get(Column::Payload));
        if let Some(payload) = payload.and_then(payload::read) {
            body.add_payload(payload, edited_at.is_some());
        }
        let mut attachments = Vec::new();
        if row.is(Column::HasFiles) {
            attachments = self.attachments(rowid, &mut body, edited_at.is_some())?;
        }

        let is_from_me = row.is(Column::IsFromMe);
        let event = row.event();
        let has_content = payload.is_some() || !attachments.is_empty() || body.has_content();
        let is_unread = !is_from_me && row.get(Column::IsRead) == ValueRef::Integer(0);
        let mut flags = body.flags | attachments.iter().map(kinds).collect();
        flags.set(Flags::EVENT, event.is_some());
        flags.set(Flags::SAID, event.is_none() && has_content);
        flags.set(Flags::UNREAD, event.is_none() && is_unread);
        flags.set(Flags::SPAM, row.is(Column::IsSpam));
        flags.set(Flags::SEND_LATER, row.integer(Column::Schedule) == SEND_LATER);
        if row.is(Column::IsAudio) {
            flags |= Flags::AUDIO;
        }
        let mut message = Message {
            rowid,
            guid: text(row.get(Column::Guid)).unwrap_or_default(),
            chats: [chat; 2],
            sender: row.sender(),
            sent_at: Time::from_column(row.integer(Column::Date)),
            edited_at,
            content: if event.is_some() { Default::default() } else { body.content },
            secret: None,
            attachments,
            event,
            reply_to: text(row.get(Column::Thread)),
            flags,
        };
        let address = row.get(Column::Address).as_str();
        let short_code_sender = !is_from_me && address.is_ok_and(Handle::is_short_code);
        redact::hide_codes(&mut message, body.apple_codes, short_code_sender);
        Ok(Some(message))
    }

    fn attachments(&self, rowid: RowId, body: &mut Body, edited: bool) -> Result<Vec<Attachment>> {
        let mut statement = self.connection.prepare_cached(&self.sql.attachments)?;
        let mut rows = statement.query([rowid])?;
        let mut attachments = Vec::new();
        while let Some(row) = rows.next()? {
            let column = |index: usize| row.get_ref_unwrap(index);
            let path = text(column(4));
            let file_name = || Some(path.as_deref()?.rsplit('/').next()?.to_owned());
            let attachment = Attachment {
                guid: text(column(0)).unwrap_or_default(),
                name: text(column(1)).or_else(file_name),
                mime_type: text(column(2)),
                bytes: integer(column(3)),
                path,
            };
            let is_link_artwork = has_extension(&attachment, &["pluginPayloadAttachment"]);
            let was_unsent = edited && !body.transfers.contains(&attachment.guid);
            if is_link_artwork || was_unsent {
                continue;
            }
            if body.content.transcript.is_none() && kinds(&attachment).contains(Flags::AUDIO) {
                body.content.transcript = bytes(column(5)).and_then(payload::transcript);
            }
            attachments.push(attachment);
        }
        Ok(attachments)
    }
}

fn has_extension(attachment: &Attachment, extensions: &[&str]) -> bool {
    let name = attachment.name.as_deref().unwrap_or_default();
    let (_, extension) = name.rsplit_once('.').unwrap_or_default();
    extensions.iter().any(|it| it.eq_ignore_ascii_case(extension))
}

/// Goes by the name too, since Messages leaves the type of many files NULL.
fn kinds(attachment: &Attachment) -> Flags {
    const KINDS: [(Flags, &str, &[&str]); 4] = [
        (Flags::PDF, "application/pdf", &["pdf"]),
        (Flags::IMAGE, "image/", &["heic", "heif", "jpg", "jpeg", "png", "gif", "webp", "tiff"]),
        (Flags::AUDIO, "audio/", &["caf", "m4a", "amr", "mp3", "wav", "aac"]),
        (Flags::VIDEO, "video/", &["mov", "mp4", "m4v", "3gp"]),
    ];
    let mime_type = attachment.mime_type.as_deref().unwrap_or_default();
    let kind = KINDS.iter().find(|(_, prefix, extensions)| {
        mime_type.starts_with(prefix) || has_extension(attachment, extensions)
    });
    Flags::ATTACHMENT | kind.map_or(Flags::empty(), |(flag, ..)| *flag)
}
