//! Messages on standard input and output.
//!
//! `lsp_server`'s own transport ends at the first message that it cannot parse, and cannot send the null `id` of the reply.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

const LENGTH: &str = "content-length:";

/// The next message, or `None` at the end of the input. Anything that is no message gets its error reply.
pub fn receive(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    while let Some(content) = read_content(input)? {
        let value: Value = match serde_json::from_slice(&content) {
            Ok(value) => value,
            Err(error) => {
                refuse(&Value::Null, ErrorCode::ParseError, &format!("the message is not JSON: {error}"))?;
                continue;
            }
        };
        let id = value.get("id").cloned();
        let is_reply = value.get("result").or(value.get("error")).is_some() && value.get("method").is_none();
        match (value.is_object(), serde_json::from_value(value), id) {
            // The server asks nothing, so a reply means nothing to it.
            _ if is_reply => {}
            (true, Ok(message @ Message::Request(_)), _) | (true, Ok(message), None) => return Ok(Some(message)),
            (_, _, id) => {
                let id = id.filter(|id| id.is_number() || id.is_string()).unwrap_or_default();
                refuse(&id, ErrorCode::InvalidRequest, "the message is no request or notification")?;
            }
        }
    }
    Ok(None)
}

/// The content is empty if the header gives no length.
fn read_content(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = 0;
    let mut has_header = false;
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).trim().to_lowercase();
        if line.is_empty() && has_header {
            break;
        }
        has_header |= !line.is_empty();
        // After a length that was too short, the line starts with the rest of that message.
        if let Some((_, number)) = line.rsplit_once(LENGTH) {
            length = number.trim().parse().unwrap_or(0);
        }
    }
    let mut content = Vec::new();
    input.take(length).read_to_end(&mut content)?;
    Ok(Some(content))
}

/// Any thread may call it.
pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

fn refuse(id: &Value, code: ErrorCode, message: &str) -> io::Result<()> {
    let reply = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i32, "message": message}}).to_string();
    let mut out = io::stdout().lock();
    write!(out, "Content-Length: {}\r\n\r\n{reply}", reply.len())?;
    out.flush()
}
