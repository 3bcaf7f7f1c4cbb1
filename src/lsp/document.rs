//! One version of an open file, and its positions as the protocol counts them.

use std::path::PathBuf;

use ebmc_core::diagnostic::{Diagnostic, Span};
use ebmc_core::limits::SPEC_BYTES;
use ebmc_language::formats::line_end;
use ebmc_language::syntax;
use gen_lsp_types::{Position, Range, TextEdit, Uri};
use line_index::{LineIndex, WideEncoding, WideLineCol};

use crate::run::Spec;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    /// Its lines end in LF, which moves no position. It is empty if the text is refused as a whole.
    pub spec: Spec,
    pub refusal: Option<Diagnostic>,
    line_end: &'static str,
    lines: LineIndex,
}

impl Document {
    /// The paths in a file that has not been saved are relative to the working folder.
    pub fn new(uri: Uri, version: i32, text: &str) -> Self {
        let path =
            url::Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
        // A space in place of a byte-order mark keeps the positions.
        let unmarked = text.strip_prefix('\u{feff}').map(|rest| format!(" {rest}"));
        let (spec, refusal) =
            match Spec::at(&path.unwrap_or(PathBuf::from("spec")), unmarked.as_deref().unwrap_or(text)) {
                Ok(spec) => (spec, None),
                Err(refusal) => (Spec::default(), Some(refusal)),
            };
        Self { uri, version, line_end: line_end(text), lines: LineIndex::new(&spec.text), spec, refusal }
    }

    pub fn text(&self) -> &str {
        &self.spec.text
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(range) = self.lines.line(line) else { return self.text().len() };
        let text = self.text()[range].trim_end_matches('\n');
        let column = self.lines.to_utf8(WideEncoding::Utf16, WideLineCol { line, col: character });
        usize::from(range.start()) + text.floor_char_boundary(column.map_or(text.len(), |column| column.col as usize))
    }

    fn position(&self, offset: usize) -> Position {
        let place = self.lines.line_col((self.text().floor_char_boundary(offset) as u32).into());
        let column = self.lines.to_wide(WideEncoding::Utf16, place).map_or(place.col, |wide| wide.col);
        Position::new(place.line, column)
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// `None` if it has a syntax error, or would grow past the limit on a spec's size.
    pub fn formatting(&self) -> Option<Vec<TextEdit>> {
        let formatted = syntax::format(self.text())?;
        let is_changed = formatted != self.text();
        let formatted = formatted.replace('\n', self.line_end);
        if formatted.len() > SPEC_BYTES {
            return None;
        }
        let whole = self.range(Span { start: 0, end: self.text().len() });
        Some(if is_changed { vec![TextEdit::new(whole, formatted)] } else { Vec::new() })
    }
}
