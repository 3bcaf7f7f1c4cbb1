//! What an editor shows of a built-in, an argument, a keyword or a name, in Markdown.

use ebmc_language::check::{Entry, Parameter, without_links};
use ebmc_language::syntax::{self, Keyword};
use gen_lsp_types::{Hover, MarkupContent, MarkupKind};

use super::cursor::Cursor;
use super::symbol::Symbol;
use super::workspace::OpenFile;

const MAX_STATEMENT_LINES: usize = 6;
const MAX_LINE_BYTES: usize = 200;

pub fn at(OpenFile { document, definitions }: &OpenFile, offset: usize) -> Option<Hover> {
    let source = document.text();
    let cursor = Cursor::new(source, offset);
    let word = cursor.word?;
    let contents = match Symbol::at(&cursor)? {
        Symbol::Keyword(keyword) => of_keyword(keyword),
        Symbol::Builtin(entry) => of_builtin(entry),
        Symbol::Parameter(parameter) => of_parameter(parameter),
        Symbol::LoopVariable(_) => markdown(format!("`{}` is a loop variable.", word.text)),
        Symbol::Defined(name) => {
            let statement = syntax::statement_at(source, name.start);
            let lines = source[statement.start..statement.end].trim().lines().take(MAX_STATEMENT_LINES);
            let lines: Vec<&str> = lines.map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]).collect();
            let definition = definitions.iter().find(|definition| definition.name == word.text);
            markdown(code(&lines.join("\n")) + definition.map_or("", |definition| &definition.description))
        }
    };
    Some(Hover { contents: contents.into(), range: Some(document.range(word.span)) })
}

pub fn of_keyword(keyword: &Keyword) -> MarkupContent {
    markdown(format!("{}{}\n\n{}", code(keyword.form), keyword.doc, code(&keyword.examples.join("\n"))))
}

pub fn of_builtin(entry: Entry) -> MarkupContent {
    markdown(code(&entry.signature.usage()) + &without_links(&entry.markdown()))
}

pub fn of_parameter(parameter: &Parameter) -> MarkupContent {
    let meaning = without_links(&parameter.describe());
    markdown(format!("`{}`: {meaning}\n\nIt takes {}.", parameter.name, parameter.accepts.describe()))
}

/// The fence is longer than any that the text could close it with.
fn code(text: &str) -> String {
    let longest = text.split(|mark| mark != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}ebm\n{text}\n{fence}\n\n")
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}
