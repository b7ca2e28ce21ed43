//! Limits, cursors, and keeping a result small enough for a client.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Error, Result};

pub(super) const MAX_LIMIT: u32 = 200;
/// Clients cut or divert results not far above 40,000 characters. This leaves room for the rest.
pub(super) const MAX_ITEM_BYTES: usize = 37_000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, clap::Args)]
pub struct Paging {
    /// How many, up to 200
    #[arg(long, short = 'n', value_name = "N", help_heading = None)]
    pub limit: Option<u32>,
    /// The last page's next_cursor
    #[arg(long, help_heading = None)]
    pub cursor: Option<String>,
}

/// One page of one request.
pub(super) struct Pager<P> {
    pub limit: usize,
    pub from: Option<P>,
    /// Of the request, so that a cursor cannot quietly skip into another one's results.
    fingerprint: u32,
}

pub(super) fn limit_or(limit: Option<u32>, default: u32) -> Result<usize> {
    match limit.unwrap_or(default) {
        limit @ 1..=MAX_LIMIT => Ok(limit as usize),
        _ => Err(Error::invalid("limit", format!("it must be from 1 to {MAX_LIMIT}"))),
    }
}

impl<P: Serialize + DeserializeOwned> Pager<P> {
    /// `request` is whatever decides which items there are, and their order.
    pub fn new(paging: &Paging, default_limit: u32, request: impl Serialize) -> Result<Self> {
        let fingerprint = xxh3_64(&json(&request)) as u32;
        let decode = |cursor: &String| {
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(cursor.trim()).unwrap_or_default();
            match serde_json::from_slice::<(u32, P)>(&bytes) {
                Ok((theirs, place)) if theirs == fingerprint => Ok(place),
                Ok(_) => Err(Error::invalid(
                    "cursor",
                    "it is from another request; change nothing but cursor and limit",
                )),
                Err(_) => Err(Error::invalid("cursor", "it is not a next_cursor of this tool")),
            }
        };
        let from = paging.cursor.as_ref().filter(|it| !it.is_empty()).map(decode).transpose()?;
        Ok(Self { limit: limit_or(paging.limit, default_limit)?, from, fingerprint })
    }

    /// The cursor of the page that goes on from `place`.
    pub fn cursor(&self, place: &P) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(json(&(self.fingerprint, place)))
    }

    /// As many `items` as fit, each given with the place that follows it, and the next cursor.
    pub fn fill<T: Serialize>(
        &self,
        items: impl IntoIterator<Item = Result<(T, P)>>,
    ) -> Result<(Vec<T>, Option<String>)> {
        let (mut page, mut size, mut last) = (Vec::new(), 0, None);
        for item in items {
            let (item, place) = item?;
            size += json(&item).len() + 1;
            if let Some(last) = last.filter(|_| page.len() == self.limit || size > MAX_ITEM_BYTES) {
                return Ok((page, Some(self.cursor(&last))));
            }
            page.push(item);
            last = Some(place);
        }
        Ok((page, None))
    }
}

pub(super) fn json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    serde_json::to_writer(&mut bytes, value).expect("requests and results have only string keys");
    bytes
}
