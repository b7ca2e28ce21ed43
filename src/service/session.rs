//! What one call sees: the people as they are now, less those hidden from its caller.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use jiff::ZonedDateTime;

use super::privacy::Privacy;
use super::{Caller, Error, Result, Scope, Service, Settings};
use crate::contacts::{AddressBook, BookStamps, Directory};
use crate::message::{Message, Roster, RowId};
use crate::search::Corpus;

/// How long a call waits for the writer to take in what was committed just before it.
const PATIENCE: Duration = Duration::from_millis(400);

pub(super) struct People {
    pub roster: Roster,
    pub directory: Directory,
    pub privacy: Privacy,
}

pub(super) struct Cached {
    version: u64,
    stamps: Option<BookStamps>,
    people: Arc<People>,
}

pub(super) struct Session<'a> {
    pub service: &'a Service,
    pub settings: &'a Settings,
    pub roster: &'a Roster,
    pub directory: &'a Directory,
    pub privacy: Cow<'a, Privacy>,
    pub reveals_codes: bool,
    pub now: ZonedDateTime,
}

impl Service {
    pub(super) fn people(&self) -> Result<Arc<People>> {
        let (store, settings) = (&self.sources.store, &self.settings);
        let mut cached = self.people.lock();
        let version = store.version()?;
        let stamps = settings.resolve_contacts.then(|| BookStamps::of(&settings.home));
        let old = cached.as_mut().filter(|old| old.stamps == stamps);
        if let Some(old) = old.as_ref().filter(|old| old.version == version) {
            return Ok(old.people.clone());
        }
        let roster = store.read(|reader| reader.roster())?;
        if let Some(old) = old.filter(|old| old.people.roster == roster) {
            old.version = version;
            return Ok(old.people.clone());
        }
        let book = stamps.as_ref().map(|stamps| AddressBook::read(&settings.home, stamps));
        let directory = Directory::new(&roster, &book.unwrap_or_default());
        let privacy = Privacy::new(&settings.exclude, &directory);
        let people = Arc::new(People { roster, directory, privacy });
        *cached = Some(Cached { version, stamps, people: people.clone() });
        Ok(people)
    }

    /// Whether the store has gained no chat or handle since `people` were read.
    fn is_still(&self, people: &Arc<People>) -> Result<bool> {
        let version = self.sources.store.version()?;
        let cached = self
            .people
            .lock()
            .as_ref()
            .filter(|it| it.version == version)
            .map(|it| it.people.clone());
        Ok(Arc::ptr_eq(people, &cached.map_or_else(|| self.people(), Ok)?))
    }

    /// Runs `read`, which must be safe to repeat: a chat that appeared meanwhile would lack its
    /// name, and may be one that should have been hidden.
    pub(super) fn read<T>(
        &self,
        caller: &Caller,
        read: impl Fn(&Session<'_>) -> Result<T>,
    ) -> Result<T> {
        let (mut is_repeat, mut met_damage) = (false, false);
        loop {
            let people = self.people()?;
            people.privacy.check()?;
            let privacy = match &caller.only[..] {
                [] => Cow::Borrowed(&people.privacy),
                only => Cow::Owned(people.privacy.clone().limited_to(only, &people.directory)),
            };
            let session = Session {
                service: self,
                settings: &self.settings,
                roster: &people.roster,
                directory: &people.directory,
                reveals_codes: self.settings.allow_codes && caller.has(Scope::Codes),
                now: ZonedDateTime::now(),
                privacy,
            };
            let result = read(&session);
            if let Err(Error::Index(error)) = &result {
                self.follower.report_damage(error);
                // Files that no longer open are done without.
                if !std::mem::replace(&mut met_damage, true) {
                    continue;
                }
            }
            // Chats pour in while iCloud downloads, and a name alone is not worth chasing.
            let is_enough = is_repeat && !session.privacy.is_active();
            if is_enough || self.is_still(&people)? {
                return result;
            }
            is_repeat = true;
        }
    }
}

impl Session<'_> {
    pub fn corpus(&self) -> Result<Corpus<'_>> {
        let hurry = || {
            let keeper = self.service.keeper.lock();
            keeper.as_ref().is_some_and(|keeper| {
                keeper.wake();
                keeper.problem().is_none()
            })
        };
        Ok(Corpus {
            store: &self.service.sources.store,
            index: self.service.follower.view(PATIENCE, hurry)?,
            reveals_codes: self.reveals_codes,
        })
    }

    /// The newest row that the pages of one request take in: `of_first_page`, or else the newest
    /// now. An order that goes by sums would otherwise shift under the cursor as messages arrive.
    pub fn horizon(&self, of_first_page: Option<RowId>) -> Result<RowId> {
        let newest = || Ok(self.service.sources.store.read(|reader| reader.mark())?.top);
        of_first_page.map_or_else(newest, Ok)
    }

    /// The message that `parameter` refers to. A hidden one is as good as missing.
    pub fn message(&self, parameter: &str, reference: &str) -> Result<Message> {
        self.find(reference.trim())?.ok_or_else(|| {
            Error::invalid(parameter, "no message has this ref; it may have been unsent or deleted")
        })
    }

    pub fn find(&self, guid: &str) -> Result<Option<Message>> {
        let message = self.service.sources.store.read(|reader| {
            let rowid = reader
                .rowid_of(guid)?
                .map_or_else(|| reader.rowid_of(&guid.to_uppercase()), |it| Ok(Some(it)))?;
            rowid.map_or(Ok(None), |rowid| reader.message(rowid))
        })?;
        let mut filter = self.privacy.filter();
        filter.admit_events();
        let mut message = message.filter(|it| it.passes(&filter) && self.shows_event(it));
        message.iter_mut().filter(|_| self.reveals_codes).for_each(Message::reveal_codes);
        Ok(message)
    }
}
