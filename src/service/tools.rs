//! The table of tools. What a client is shown and what it may call both come from here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::arguments::{self, Object};
use super::{Call, Caller, Error, Result, Scope, Service, Settings};
use crate::access::Outcome;
use crate::index::IndexError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Reads,
    /// Changes something of ours, which can be changed back.
    Changes,
    /// Changes something outside, which can be changed back.
    Acts,
    /// Cannot be taken back, so the user must be asked each time.
    Sends,
}

type Run = dyn Fn(&Service, Call<'_>, Object) -> Result<Value> + Send + Sync;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub scope: Scope,
    pub effect: Effect,
    pub input_schema: Arc<Object>,
    /// Made on demand: only a listing needs it.
    pub output_schema: fn() -> Object,
    is_only_remote: bool,
    run: Box<Run>,
}

const SEARCH: &str = "search_messages";

fn table(settings: &Settings) -> Vec<Tool> {
    let mut tools = vec![
        Tool::new(
            SEARCH,
            "Search all of the user's Apple Messages history. In the default hybrid mode, pass the \
             question as asked (\"what did Ana say about the lease last March\"): names and dates in \
             it raise the messages that fit, and `read_as` says how they were read. Filters are \
             strict. Keyword mode takes \"a phrase\", prefix*, OR, NOT, parentheses and NEAR(a b, 5). \
             Exact mode finds a literal substring, newest first. Set context to 2 to see the \
             exchange around each hit.",
            Service::search_messages,
        ),
        Tool::new(
            "list_messages",
            "Read messages in order of time: by filter (unread, has: pdf, a person, a day), around \
             one message, or its reply thread.",
            Service::list_messages,
        ),
        Tool::new(
            "get_message",
            "One message in full, by its ref: reactions, edit time, reply parent, attachments and \
             delivery state.",
            Service::get_message,
        ),
        Tool::new(
            "list_chats",
            "List conversations, the latest active first, with their people and counts. A person's \
             SMS, RCS and iMessage chats are one. Only chats with a message that passes the filters \
             are listed.",
            Service::list_chats,
        ),
        Tool::new(
            "count_messages",
            "Count messages, in all or in groups. \"Who do I text most\" is group_by person; \"how \
             often did we discuss rent\" is query rent, group_by month.",
            Service::count_messages,
        ),
        Tool::new(
            "search_contacts",
            "Find people by part of a name, number or email, with their handles and message counts. \
             Other tools take names directly.",
            Service::search_contacts,
        ),
        Tool::new(
            "lookup_contact",
            "The name for a phone number or email.",
            Service::lookup_contact,
        ),
        Tool::new(
            "search_index_status",
            "The index's counts, size, model and lag.",
            Service::search_index_status,
        ),
        Tool::new(
            "get_backfill_progress",
            "How much history is indexed, by word and by meaning. Search works meanwhile.",
            Service::get_backfill_progress,
        ),
        Tool::new(
            "rebuild_search_index",
            "Build the index anew while the old one answers. Rarely needed: it repairs itself.",
            Service::rebuild_search_index,
        )
        .needing(Scope::Admin, Effect::Changes),
        Tool::new(
            "get_rebuild_progress",
            "How the latest rebuild stands.",
            Service::get_rebuild_progress,
        ),
        Tool::new(
            "diagnostics",
            "Check the store, permissions, Contacts, model and index, with the fix for each problem. \
             Call it when another tool fails.",
            Service::diagnostics,
        ),
    ];
    if settings.allow_codes {
        let description = "Find recent sign-in codes, newest first, each with how sure that is.";
        tools.push(
            Tool::new("find_codes", description, Service::find_codes)
                .needing(Scope::Codes, Effect::Reads),
        );
    }
    tools.extend(super::watching::tools(settings));
    tools.extend(super::sending::tools(settings));
    tools.extend(super::remote::tools(settings));
    tools
}

impl Tool {
    pub(super) fn new<Request, Answer>(
        name: &'static str,
        description: &'static str,
        method: fn(&Service, Call<'_>, Request) -> Result<Answer>,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + 'static,
        Answer: Serialize + JsonSchema + 'static,
    {
        Self {
            name,
            description,
            scope: Scope::Read,
            effect: Effect::Reads,
            input_schema: arguments::input_schema::<Request>().into(),
            output_schema: arguments::output_schema::<Answer>,
            is_only_remote: false,
            run: Box::new(move |service, call, arguments| {
                let request = serde_json::from_value(arguments.into());
                let answer =
                    method(service, call, request.map_err(|it| Error::invalid("arguments", it))?)?;
                serde_json::to_value(answer).map_err(|error| Error::Unavailable(error.to_string()))
            }),
        }
    }

    pub(super) fn needing(self, scope: Scope, effect: Effect) -> Self {
        Self { scope, effect, ..self }
    }

    pub(super) fn only_remote(self) -> Self {
        Self { is_only_remote: true, ..self }
    }

    /// A gated parameter is absent, and so as unknown as any other.
    pub fn without(mut self, parameter: &str) -> Self {
        let properties = Arc::make_mut(&mut self.input_schema)["properties"].as_object_mut();
        properties.expect("every schema has them").shift_remove(parameter);
        self
    }

    pub fn run(&self, service: &Service, call: Call<'_>, arguments: Object) -> Result<Value> {
        let answer = self.answer(service, call, arguments);
        let outcome = if answer.is_ok() { Outcome::Ok } else { Outcome::Error };
        service.remote.record(call.caller, self.name, outcome);
        answer
    }

    fn answer(&self, service: &Service, call: Call<'_>, arguments: Object) -> Result<Value> {
        let arguments = arguments::check(arguments, &self.input_schema)?;
        // tantivy panics on some kinds of damage.
        catch_unwind(AssertUnwindSafe(|| (self.run)(service, call, arguments))).unwrap_or_else(
            |_| {
                let damage = IndexError::Damaged("a call panicked".into());
                service.follower.report_damage(&damage);
                Err(damage.into())
            },
        )
    }
}

impl Service {
    /// Whether a call of this tool is all but sure to take milliseconds.
    pub fn is_instant(&self, tool: &str) -> bool {
        tool == SEARCH && self.follower.was_settled()
    }

    /// The tools whose gates are open, in a fixed order.
    pub fn tools(&self) -> &[Tool] {
        self.tools.get_or_init(|| table(&self.settings))
    }

    pub fn tools_for<'a>(&'a self, caller: &Caller) -> impl Iterator<Item = &'a Tool> {
        let is_remote = caller.credential.is_some();
        let tools = self.tools().iter().filter(move |tool| is_remote || !tool.is_only_remote);
        tools.filter(|tool| caller.has(tool.scope))
    }
}
