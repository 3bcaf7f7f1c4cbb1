//! Diagnostics as text, through miette, and as JSON.

use ebmc_core::diagnostic::{Diagnostic, Span};
use ebmc_core::wording::counted;
use ebmc_language::formats::line_after;
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity};

use super::record::{JsonRecord, record};
use crate::run::Spec;

const MAX_SHOWN: usize = 50;

/// Bytes of a line that are shown on each side of where a span begins. miette cannot draw a very long line.
const CONTEXT_BYTES: usize = 120;

const MAX_LINES: usize = 6;

pub fn text(spec: &Spec, diagnostics: &[Diagnostic], is_coloured: bool) -> String {
    let theme = if is_coloured { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    // Errors come before warnings when not all can be shown.
    let mut shown: Vec<&Diagnostic> = diagnostics.iter().collect();
    if shown.len() > MAX_SHOWN {
        shown.sort_by_key(|diagnostic| !diagnostic.is_error());
    }
    let mut text = String::new();
    for diagnostic in shown.iter().take(MAX_SHOWN) {
        text += if diagnostic.is_error() { "error: " } else { "warning: " };
        handler.render_report(&mut text, report(spec, diagnostic).as_ref()).expect("a snippet holds its span");
        text += "\n";
    }
    if shown.len() > MAX_SHOWN {
        text += &format!("... and {}\n", counted(shown.len() - MAX_SHOWN, "more message"));
    }
    text
}

fn report(spec: &Spec, diagnostic: &Diagnostic) -> Report {
    let described = MietteDiagnostic::new(&diagnostic.message)
        .with_code(format!("ebmc::{}", diagnostic.code.name()))
        .with_severity(if diagnostic.is_error() { Severity::Error } else { Severity::Warning })
        .with_help(&diagnostic.help);
    let Some(span) = diagnostic.span.filter(|span| span.end > span.start) else { return Report::new(described) };
    let (snippet, span) = snippet(&spec.text, span);
    Report::new(described.with_label(LabeledSpan::underline(span.start..span.end)))
        .with_source_code(NamedSource::new(spec.path.display().to_string(), snippet))
}

/// The text to show around a span, and the span's place in that text. It has the line above and the span's first
/// lines, clipped. Empty lines come first, so that the line numbers stay right.
fn snippet(text: &str, span: Span) -> (String, Span) {
    let line_start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let start = text.ceil_char_boundary(span.start.saturating_sub(CONTEXT_BYTES).max(line_start));
    let mut end = span.start;
    for line in text[span.start..].split_inclusive('\n').take(MAX_LINES) {
        end += line.floor_char_boundary(CONTEXT_BYTES);
        if end >= span.end || line.len() > CONTEXT_BYTES {
            break;
        }
    }
    let shown = printable(text[start..end].trim_end_matches('\n'));
    let previous = text[..line_start.saturating_sub(1)].rsplit('\n').next().unwrap_or_default();
    let above = match line_after(&text[..start]) {
        1 => String::new(),
        line => "\n".repeat(line - 2) + &printable(&previous[..previous.floor_char_boundary(CONTEXT_BYTES)]) + "\n",
    };
    let moved = |offset: usize| above.len() + (offset - start).min(shown.len());
    let span = Span { start: moved(span.start), end: moved(span.end) };
    (above + &shown, span)
}

/// Control characters in a spec must not reach the terminal. Blanks of their length keep the offsets.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && !"\n\t".contains(c) { " ".repeat(c.len_utf8()) } else { c.into() })
        .collect()
}

pub fn record(spec: &Spec, diagnostics: &[Diagnostic]) -> JsonRecord {
    let line_starts: Vec<usize> =
        [0].into_iter().chain(spec.text.match_indices('\n').map(|(end, _)| end + 1)).collect();
    let entries = diagnostics.iter().map(|diagnostic| {
        let place = diagnostic.span.map(|span| {
            let line = line_starts.partition_point(|&start| start <= span.start);
            (line, spec.text[line_starts[line - 1]..span.start].chars().count() + 1)
        });
        record! {
            "severity": if diagnostic.is_error() { "error" } else { "warning" },
            "code": diagnostic.code.name(),
            "line": place.map(|(line, _)| line),
            "column": place.map(|(_, column)| column),
            "message": diagnostic.message,
            "help": diagnostic.help,
        }
    });
    record! {"passed": !diagnostics.iter().any(Diagnostic::is_error), "diagnostics": entries.collect::<Vec<_>>()}
}
