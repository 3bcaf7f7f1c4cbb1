//! Receives the editor's messages, and answers its requests.

use std::io;
use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Diagnostic};
use gen_lsp_types::{
    CompletionOptions, CompletionRequest, Definition, DefinitionRequest, DidChangeTextDocumentNotification,
    DidCloseTextDocumentNotification, DidOpenTextDocumentNotification, DocumentFormattingRequest, HoverRequest,
    InitializeResult, Location, LspNotificationMethod, LspRequestMethod, Notification, PublishDiagnosticsNotification,
    Request, ServerCapabilities, ServerInfo, TextDocumentContentChangeEvent, TextDocumentPositionParams,
    TextDocumentSyncKind, TextDocumentSyncOptions,
};
use lsp_server::{ErrorCode, Message, Response};

use super::checker::keep_checking;
use super::cursor::Cursor;
use super::document::Document;
use super::symbol::Symbol;
use super::workspace::{OpenFile, Workspace};
use super::{completion, hover, transport};

/// Where the server is in the protocol's lifecycle.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Uninitialized,
    Serving,
    ShutDown,
}

/// Returns whether the editor asked it to shut down before it left, as the protocol requires.
pub fn serve() -> Result<bool, Diagnostic> {
    let workspace = Arc::new(Workspace::default());
    let checked = workspace.clone();
    // The checker is never joined, so a slow check cannot delay the exit.
    std::thread::spawn(move || {
        keep_checking(&checked, |params| {
            let method = PublishDiagnosticsNotification::METHOD.to_string();
            let _ = transport::send(lsp_server::Notification::new(method, params));
        })
    });
    let served = receive(&workspace);
    workspace.close();
    let cause = match served {
        Ok(Phase::Uninitialized) => "the editor left before `initialize`".into(),
        Ok(phase) => return Ok(phase == Phase::ShutDown),
        Err(error) => error.to_string(),
    };
    let message = format!("the language server stopped: {cause}");
    Err(Diagnostic::new(Code::File, None, message, "an editor starts `ebmc lsp`, as docs/command.md shows"))
}

/// Returns the phase in which the editor left.
fn receive(workspace: &Workspace) -> io::Result<Phase> {
    let mut input = io::stdin().lock();
    let mut phase = Phase::Uninitialized;
    while let Some(message) = transport::receive(&mut input)? {
        match message {
            Message::Request(request) => transport::send(answer_in(&mut phase, request, workspace))?,
            Message::Notification(notification) => match LspNotificationMethod::from(notification.method.as_str()) {
                LspNotificationMethod::Exit => break,
                // A notification has no answer, so a malformed or untimely one can only be passed over.
                _ if phase == Phase::Serving => drop(take_note(notification, workspace)),
                _ => {}
            },
            Message::Response(_) => {}
        }
    }
    Ok(phase)
}

fn answer_in(phase: &mut Phase, request: lsp_server::Request, workspace: &Workspace) -> Response {
    let refusal = |code: ErrorCode, message: &str| Response::new_err(request.id.clone(), code as i32, message.into());
    match (*phase, LspRequestMethod::from(request.method.as_str())) {
        (Phase::Uninitialized, LspRequestMethod::Initialize) => {
            *phase = Phase::Serving;
            Response::new_ok(request.id, description())
        }
        (Phase::Uninitialized, _) => refusal(ErrorCode::ServerNotInitialized, "`initialize` must come first"),
        (Phase::Serving, LspRequestMethod::Initialize) => {
            refusal(ErrorCode::InvalidRequest, "it is initialized already")
        }
        (Phase::Serving, LspRequestMethod::Shutdown) => {
            *phase = Phase::ShutDown;
            workspace.close();
            Response::new_ok(request.id, ())
        }
        (Phase::Serving, _) => answer(request, workspace),
        (Phase::ShutDown, _) => refusal(ErrorCode::InvalidRequest, "only `exit` may follow `shutdown`"),
    }
}

fn description() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        ..Default::default()
    };
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec!["(".into()]),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        document_formatting_provider: Some(true.into()),
        ..Default::default()
    };
    let server_info = Some(ServerInfo { name: "ebmc".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
    InitializeResult { capabilities, server_info }
}

fn take_note(notification: lsp_server::Notification, workspace: &Workspace) -> Option<()> {
    fn params<N: Notification>(value: serde_json::Value) -> Option<N::Params> {
        serde_json::from_value(value).ok()
    }
    let lsp_server::Notification { method, params: value } = notification;
    match LspNotificationMethod::from(method.as_str()) {
        LspNotificationMethod::TextDocumentDidOpen => {
            let opened = params::<DidOpenTextDocumentNotification>(value)?.text_document;
            workspace.put(Document::new(opened.uri, opened.version, &opened.text));
        }
        LspNotificationMethod::TextDocumentDidChange => {
            let changed = params::<DidChangeTextDocumentNotification>(value)?;
            let file = changed.text_document;
            let last = changed.content_changes.last()?;
            if let TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole) = last {
                workspace.put(Document::new(file.text_document_identifier.uri, file.version, &whole.text));
            }
        }
        LspNotificationMethod::TextDocumentDidClose => {
            workspace.remove(&params::<DidCloseTextDocumentNotification>(value)?.text_document.uri.0);
        }
        _ => {}
    }
    Some(())
}

fn answer(request: lsp_server::Request, workspace: &Workspace) -> Response {
    let locate = |place: TextDocumentPositionParams| {
        let file = workspace.get(&place.text_document.uri.0)?;
        let offset = file.document.offset(place.position);
        Some((file, offset))
    };
    match LspRequestMethod::from(request.method.as_str()) {
        LspRequestMethod::TextDocumentCompletion => respond::<CompletionRequest>(request, |params| {
            let (OpenFile { document, definitions }, offset) = locate(params.text_document_position_params)?;
            Some(completion::items(&Cursor::new(document.text(), offset), &definitions).into())
        }),
        LspRequestMethod::TextDocumentHover => respond::<HoverRequest>(request, |params| {
            let (file, offset) = locate(params.text_document_position_params)?;
            hover::at(&file, offset)
        }),
        LspRequestMethod::TextDocumentDefinition => respond::<DefinitionRequest>(request, |params| {
            let (OpenFile { document, .. }, offset) = locate(params.text_document_position_params)?;
            let span = Symbol::at(&Cursor::new(document.text(), offset))?.definition()?;
            Some(Definition::Location(Location::new(document.uri.clone(), document.range(span))).into())
        }),
        LspRequestMethod::TextDocumentFormatting => respond::<DocumentFormattingRequest>(request, |params| {
            workspace.get(&params.text_document.uri.0)?.document.formatting()
        }),
        other => {
            Response::new_err(request.id.clone(), ErrorCode::MethodNotFound as i32, format!("ebmc has no {other}"))
        }
    }
}

fn respond<R: Request>(request: lsp_server::Request, answer: impl FnOnce(R::Params) -> R::Result) -> Response {
    match serde_json::from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, answer(params)),
        Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}
