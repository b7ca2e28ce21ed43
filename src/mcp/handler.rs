//! Answers MCP requests from the service's table of tools.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
    CustomResult, GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation,
    ListPromptsResult, ListResourcesResult, ListToolsResult, MetaObject, PaginatedRequestParams,
    ProgressNotificationParam, Prompt, PromptArgument, PromptMessage, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, Role, ServerCapabilities,
    ServerConfig, SubscribeRequestParams, SubscriptionFilter, ToolAnnotations,
    UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::guide::{self, GUIDE, GUIDE_URI, INSTRUCTIONS};
use super::push::{self, Subscriptions, events};
use crate::service::{Call, Caller, Effect, Service, Tool};
use crate::sync::Counts;

type Context = RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

const CATCH_UP: &str = "catch_up";
const JSON: &str = "application/json";

#[derive(Clone)]
pub struct Handler {
    service: Arc<Service>,
    /// `None` over HTTP, where each request brings its own caller.
    owner: Option<Arc<Caller>>,
    subscriptions: Arc<Subscriptions>,
}

impl Handler {
    pub fn new(service: Arc<Service>) -> Self {
        Self { owner: Some(Caller::owner().into()), ..Self::remote(service) }
    }

    /// Serves only the requests to which middleware has added an `Arc<Caller>`.
    pub fn remote(service: Arc<Service>) -> Self {
        Self { service, owner: None, subscriptions: Arc::default() }
    }

    fn caller(&self, context: &Context) -> Result<Arc<Caller>> {
        let request = context.extensions.get::<axum::http::request::Parts>();
        let caller = self.owner.as_ref().or_else(|| request?.extensions.get());
        caller.cloned().ok_or_else(|| ErrorData::invalid_request("a credential is needed", None))
    }

    /// Runs `work` off the thread that serves the wire.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let handler = self.clone();
        let answer = tokio::task::spawn_blocking(move || work(&handler)).await;
        answer.map_err(|_| ErrorData::internal_error("the call was cut short", None))?
    }

    fn read(&self, uri: String, context: &Context) -> Result<ResourceContents> {
        if uri == GUIDE_URI {
            return Ok(ResourceContents::text(GUIDE, uri).with_mime_type("text/markdown"));
        }
        let caller = self.caller(context)?;
        if !self.service.watching.uris(&caller).contains(&uri) {
            return Err(no_such_resource(&uri));
        }
        let news = self.service.peek_watch(Call::by(&caller), &uri);
        let news = news.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(ResourceContents::text(serde_json::json!(news).to_string(), uri).with_mime_type(JSON))
    }

    /// Blocks until the tool has answered.
    fn call(&self, request: CallToolRequestParams, context: &Context) -> Result<CallToolResult> {
        let caller = self.caller(context)?;
        let tool = self.service.tools_for(&caller).find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("no tool is called {:.64}", request.name), None)
        })?;
        let report = |Counts { done, total }| {
            if let Some(token) = context.meta.get_progress_token() {
                let progress =
                    ProgressNotificationParam::new(token, done as f64).with_total(total as f64);
                // A client that has gone shows as a cancellation.
                let _ = tokio::runtime::Handle::current()
                    .block_on(context.peer.notify_progress(progress));
            }
        };
        let call =
            Call { caller: &caller, is_cancelled: &|| context.ct.is_cancelled(), report: &report };
        Ok(match tool.run(&self.service, call, request.arguments.unwrap_or_default()) {
            Ok(answer) => CallToolResult::structured(answer),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        })
    }
}

fn no_such_resource(uri: &str) -> ErrorData {
    ErrorData::resource_not_found("no resource has this URI", Some(serde_json::json!({"uri": uri})))
}

fn describe(tool: &Tool) -> rmcp::model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.effect == Effect::Reads)
        .destructive(tool.effect == Effect::Sends)
        .open_world(matches!(tool.effect, Effect::Acts | Effect::Sends));
    let mut meta = MetaObject::default();
    meta.insert("local.chatdex/scope".into(), serde_json::json!(tool.scope));
    if tool.effect == Effect::Sends {
        meta.insert("anthropic/requiresUserInteraction".into(), true.into());
    }
    rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema.clone())
        .with_raw_output_schema((tool.output_schema)().into())
        .with_annotations(annotations)
        .with_meta(meta)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let settings = self.service.settings();
        let mut builder =
            ServerCapabilities::builder().enable_tools().enable_prompts().enable_resources();
        if settings.allow_watches {
            builder = builder.enable_resources_subscribe();
        }
        let mut capabilities = builder.build();
        capabilities.extensions =
            settings.allow_events.then(|| [(events::EXTENSION.into(), Default::default())].into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("chatdex", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult> {
        Ok(ListToolsResult::with_all_items(
            self.service.tools_for(&*self.caller(&context)?).map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse> {
        // Handing a call to another thread and back takes as long as a keyword search, and on
        // stdio there is no other client to hold up.
        if self.owner.is_some() && self.service.is_instant(&request.name) {
            return self.call(request, &context).map(Into::into);
        }
        self.blocking(move |handler| handler.call(request, &context)).await.map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult> {
        let since = PromptArgument::new("since")
            .with_description("A date such as yesterday or -3d; default today");
        let prompt = Prompt::new(
            CATCH_UP,
            Some("Summarise recent messages and what needs an answer"),
            Some(vec![since]),
        );
        Ok(ListPromptsResult::with_all_items(vec![prompt]))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse> {
        if request.name != CATCH_UP {
            return Err(ErrorData::invalid_params(format!("the only prompt is {CATCH_UP}"), None));
        }
        let since =
            request.arguments.as_ref().and_then(|arguments| arguments.get("since")?.as_str());
        let text =
            guide::catch_up(since.filter(|since| !since.trim().is_empty()).unwrap_or("today"));
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult> {
        let guide = Resource::new(GUIDE_URI, "guide")
            .with_description("Which tool answers which question")
            .with_mime_type("text/markdown");
        let watches = self.service.watching.uris(&*self.caller(&context)?).into_iter().map(|uri| {
            Resource::new(uri, "watch").with_description("Its unread events").with_mime_type(JSON)
        });
        Ok(ListResourcesResult::with_all_items([guide].into_iter().chain(watches).collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse> {
        let contents = self.blocking(move |handler| handler.read(request.uri, &context)).await?;
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<()> {
        let Some(owner) = &self.owner else {
            let reason = "over HTTP, use subscriptions/listen or the read_watch tool";
            return Err(ErrorData::invalid_request(reason, None));
        };
        if self.service.watching.uris(owner).contains(&request.uri) {
            self.subscriptions.add(&self.service, owner, request.uri, context.peer);
        } else if request.uri != GUIDE_URI {
            return Err(no_such_resource(&request.uri));
        }
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<()> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let mut accepted = asked.clone();
        if let Some(uris) = &mut accepted.resource_subscriptions {
            uris.retain(|uri| self.service.watching.has(uri));
        }
        self.service.settings().allow_watches.then_some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<()> {
        push::listen(&self.service, &self.caller(context.request_context())?, context).await;
        Ok(())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult> {
        let caller = self.caller(&context)?;
        let answer =
            self.blocking(move |it| events::answer(&it.service, &caller, request, &context));
        answer.await.map(CustomResult)
    }
}
