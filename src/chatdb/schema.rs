//! Fits the SQL to the columns that this file has, whichever macOS wrote it.

use std::collections::HashSet;

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::tapback::QUOTE_REACH;

/// The tables that statements may mention, under the alias that they use for each.
const TABLES: [(&str, &str); 9] = [
    ("m", "message"),
    ("c", "chat"),
    ("h", "handle"),
    ("a", "attachment"),
    ("j", "chat_message_join"),
    ("r", "chat_recoverable_message_join"),
    ("d", "deleted_messages"),
    ("f", "message_attachment_join"),
    ("l", "chat_lookup"),
];
const REQUIRED: [&str; 5] = ["m.guid", "m.date", "c.guid", "h.id", "j.chat_id"];
const IN_RANGE: &str = "m.ROWID BETWEEN ?1 AND ?2";

/// The statements whose text depends on the schema.
pub(super) struct Statements {
    pub message: String,
    pub messages: String,
    pub messages_like: String,
    pub attachments: String,
    pub handles: String,
    pub chats: String,
    pub chat_lookup: String,
    pub reactions: String,
    pub earlier_in_chat: String,
    pub later_in_chat: String,
    pub delivery: String,
    pub replies: String,
    pub unread: String,
    pub last_joins: String,
    pub joined_since: String,
    pub removals: String,
}

struct Schema(HashSet<String>);

impl Schema {
    fn has(&self, column: &str) -> bool {
        self.0.contains(column)
    }

    /// `columns`, parted by spaces, as a select list in which a missing one is NULL.
    fn select(&self, columns: &str) -> String {
        let or_null = |column| if self.has(column) { column } else { "NULL" };
        columns.split_whitespace().map(or_null).join(", ")
    }

    fn when<'a>(&self, column: &str, sql: &'a str, otherwise: &'a str) -> &'a str {
        if self.has(column) { sql } else { otherwise }
    }
}

impl Statements {
    /// `None` if this is some other kind of database.
    pub fn probe(connection: &Connection) -> rusqlite::Result<Option<Self>> {
        let mut columns = HashSet::new();
        for (alias, table) in TABLES {
            connection.pragma(None, "table_info", table, |row| {
                columns.insert(format!("{alias}.{}", text(row.get_ref(1)?).unwrap_or_default()));
                Ok(())
            })?;
            if connection.prepare(&format!("SELECT ROWID FROM {table}")).is_ok() {
                columns.insert(format!("{alias}.ROWID"));
            }
        }
        let schema = Schema(columns);
        let is_messages = REQUIRED.iter().all(|column| schema.has(column));
        Ok(is_messages.then(|| Self::new(&schema)))
    }

    fn new(schema: &Schema) -> Self {
        let select = |columns| schema.select(columns);
        // macOS 13 has no index for this. IN then makes one, where EXISTS would scan for each row.
        let not_deleted = schema.when(
            "r.message_id",
            "(m.ROWID IN (SELECT message_id FROM chat_recoverable_message_join)) IS NOT TRUE",
            "1",
        );
        let has_files = schema.when(
            "f.message_id",
            "EXISTS (SELECT 1 FROM message_attachment_join WHERE message_id = m.ROWID)",
            "0",
        );
        let messages = |condition: &str| {
            format!(
                "SELECT m.ROWID, j.chat_id, h.id, {has_files}, {} FROM message m
                 LEFT JOIN chat_message_join j ON j.message_id = m.ROWID
                     AND EXISTS (SELECT 1 FROM chat WHERE ROWID = j.chat_id)
                 LEFT JOIN handle h ON h.ROWID = m.handle_id
                 WHERE {condition} AND {not_deleted} ORDER BY m.ROWID",
                select(super::rows::COLUMNS)
            )
        };
        // LIKE folds only ASCII and sees only `text`, so it rules out only the rows that are
        // plain ASCII, unedited and nothing but text. A redacted code is still tested afterwards.
        let like = format!(
            "{IN_RANGE} AND (m.text LIKE ?3 OR ifnull(length(m.text), 0) = 0
             OR length(m.text) != octet_length(m.text) OR coalesce({}, NULL) IS NOT NULL
             OR {} OR {has_files})",
            select("m.subject m.payload_data"),
            select("m.date_edited"),
        );
        let in_chat = |side: &str, order: &str| {
            let time = schema.when("j.message_date", "message_date", "message_id");
            format!(
                "SELECT {}, m.ROWID FROM chat_message_join j JOIN message m ON m.ROWID = message_id
                 WHERE chat_id = ?1 AND ifnull({}, 0) < 1000 AND ({time}, message_id) {side}
                     (SELECT {time}, message_id FROM chat_message_join
                      WHERE chat_id = ?1 AND message_id = ?2)
                 ORDER BY {time} {order}, message_id {order} LIMIT {QUOTE_REACH}",
                select("m.is_from_me m.handle_id m.attributedBody m.text"),
                select("m.associated_message_type"),
            )
        };
        Self {
            earlier_in_chat: in_chat("<", "DESC"),
            later_in_chat: in_chat(">", "ASC"),
            chat_lookup: schema
                .when(
                    "l.identifier",
                    "SELECT chat, identifier FROM chat_lookup ORDER BY 1, 2",
                    "SELECT 0, NULL LIMIT 0",
                )
                .into(),
            // A range of one would also read the next row, which is often on another page.
            message: messages("m.ROWID = ?1"),
            messages: messages(IN_RANGE),
            messages_like: messages(&like),
            attachments: format!(
                "SELECT {} FROM message_attachment_join f
                 JOIN attachment a ON a.ROWID = f.attachment_id
                 WHERE f.message_id = ?1 ORDER BY a.ROWID",
                select("a.guid a.transfer_name a.mime_type a.total_bytes a.filename a.user_info")
            ),
            handles: format!(
                "SELECT h.ROWID, {} FROM handle h ORDER BY 1",
                select("h.id h.person_centric_id")
            ),
            chats: format!(
                "SELECT c.ROWID, {} FROM chat c ORDER BY 1",
                select("c.guid c.chat_identifier c.group_id c.display_name c.style c.is_filtered")
            ),
            // An IN list of the forms that a target takes lets SQLite use Apple's index.
            reactions: format!(
                "WITH RECURSIVE part(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM part WHERE n < ?2)
                 SELECT {} FROM message m WHERE {} IN
                 (SELECT ?1 UNION ALL SELECT 'bp:' || ?1 UNION ALL
                  SELECT 'p:' || n || '/' || ?1 FROM part)
                 AND {not_deleted} ORDER BY m.date, m.ROWID",
                select(
                    "m.is_from_me m.handle_id m.associated_message_guid \
                     m.associated_message_type m.associated_message_emoji"
                ),
                select("m.associated_message_guid"),
            ),
            delivery: format!(
                "SELECT {} FROM message m WHERE m.ROWID = ?1",
                select("m.service m.is_sent m.is_delivered m.date_delivered m.date_read m.error")
            ),
            replies: format!(
                "SELECT m.ROWID FROM message m WHERE {} = ?1",
                select("m.thread_originator_guid")
            ),
            last_joins: format!(
                "SELECT ({}), ({})",
                schema.when("j.ROWID", "SELECT max(ROWID) FROM chat_message_join", "0"),
                schema.when("f.ROWID", "SELECT max(ROWID) FROM message_attachment_join", "0"),
            ),
            // The plus signs keep SQLite to the few new joins, and off the index of messages.
            joined_since: format!(
                "{} UNION ALL {}",
                schema.when("j.ROWID", "SELECT message_id FROM chat_message_join WHERE ROWID > ?1 AND +message_id < ?3", "SELECT ?3 WHERE 0"),
                schema.when("f.ROWID", "SELECT message_id FROM message_attachment_join WHERE ROWID > ?2 AND +message_id < ?3", "SELECT ?3 WHERE 0"),
            ),
            unread: format!(
                "SELECT m.ROWID FROM message m WHERE {} = 0 AND {} = 0",
                select("m.is_read"),
                select("m.is_from_me")
            ),
            removals: format!(
                "SELECT ({}), ({})",
                schema.when(
                    "d.guid",
                    "SELECT seq FROM sqlite_sequence WHERE name = 'deleted_messages'",
                    "0"
                ),
                schema.when(
                    "r.message_id",
                    "SELECT sum(1 + message_id * 40503 % 1000003) \
                     FROM chat_recoverable_message_join",
                    "0"
                ),
            ),
        }
    }
}

/// Any column can be NULL or of an unexpected type, and one such row must not stop the rest.
pub(super) fn integer(value: ValueRef<'_>) -> i64 {
    match value {
        ValueRef::Integer(number) => number,
        ValueRef::Real(number) => number as i64,
        _ => 0,
    }
}

pub(super) fn id(value: ValueRef<'_>) -> u32 {
    i32::try_from(integer(value)).map_or(0, |id| id.max(0) as u32)
}

/// `None` also when empty.
pub(super) fn bytes(value: ValueRef<'_>) -> Option<&[u8]> {
    value.as_bytes().ok().filter(|bytes| !bytes.is_empty())
}

pub(super) fn text(value: ValueRef<'_>) -> Option<String> {
    bytes(value).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}
