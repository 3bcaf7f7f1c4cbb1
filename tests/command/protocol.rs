//! The language server's replies to messages that break the protocol. `python/tests` drives it as an editor does.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{ROOT, command_in};

fn framed(content: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", content.as_ref().len()).as_bytes(), content.as_ref()].concat()
}

fn request(id: impl Into<Value>, method: &str) -> Vec<u8> {
    framed(json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": {"capabilities": {}}}).to_string())
}

/// The exit status, and each reply's `id` with its error code.
fn replies(messages: &[Vec<u8>]) -> (Option<i32>, Value) {
    let mut server = command_in(ROOT, "lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.stdin.take().unwrap().write_all(&messages.concat()).unwrap();
    let output = server.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let reply = |message: &str| {
        let (length, content) = message.split_once("\r\n\r\n").unwrap();
        assert_eq!(length.parse(), Ok(content.len()));
        let reply: Value = serde_json::from_str(content).unwrap();
        json!([reply.get("id").unwrap(), reply["error"]["code"]])
    };
    (output.status.code(), text.split("Content-Length: ").skip(1).map(reply).collect())
}

#[test]
fn a_broken_or_untimely_message_gets_an_error_and_the_server_goes_on() {
    let exit = framed(r#"{"jsonrpc": "2.0", "method": "exit"}"#);
    let (messages, expected): (Vec<_>, Vec<_>) = [
        (request(1, "textDocument/hover"), json!([1, -32002])),
        (framed("{\"id\": 2,"), json!([null, -32700])),
        (request(3, "initialize"), json!([3, null])),
        (request(4, "initialize"), json!([4, -32600])),
        (framed(b"\"\xff\""), json!([null, -32700])),
        (b"Content-Length: many\r\n\r\n".to_vec(), json!([null, -32700])),
        (b"Content-Length: 3\r\n\r\n{\"id\": 5}".to_vec(), json!([null, -32700])),
        (framed("[1, \"shutdown\"]"), json!([null, -32600])),
        (framed(r#"{"id": "a", "method": 7}"#), json!(["a", -32600])),
        (request(1.5, "shutdown"), json!([1.5, -32600])),
        (request(6, "unknown"), json!([6, -32601])),
        (request(7, "shutdown"), json!([7, null])),
        (request(8, "textDocument/hover"), json!([8, -32600])),
        (request(9, "shutdown"), json!([9, -32600])),
    ]
    .into_iter()
    .unzip();
    assert_eq!(replies(&[messages.concat(), exit.clone()]), (Some(0), expected.into()));
    assert_eq!(replies(&[request(1, "initialize"), exit]), (Some(1), json!([[1, null]])));
}
