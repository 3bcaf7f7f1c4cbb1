//! An error or a warning: what is wrong, where, and the remedy.

/// A range of bytes in the spec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, other: Self) -> Self {
        Self { start: self.start, end: other.end }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Syntax,
    UnknownName,
    Duplicate,
    Argument,
    Type,
    Range,
    Shape,
    Data,
    Model,
    Param,
    Limit,
    Memory,
    File,
    Unused,
    Replay,
    Scaling,
    Suspect,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::UnknownName => "unknown-name",
            Self::Duplicate => "duplicate",
            Self::Argument => "argument",
            Self::Type => "type",
            Self::Range => "range",
            Self::Shape => "shape",
            Self::Data => "data",
            Self::Model => "model",
            Self::Param => "param",
            Self::Limit => "limit",
            Self::Memory => "memory",
            Self::File => "file",
            Self::Unused => "unused",
            Self::Replay => "replay",
            Self::Scaling => "scaling",
            Self::Suspect => "suspect",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    /// `None` if the cause lies outside the spec.
    pub span: Option<Span>,
    pub message: String,
    pub help: String,
}

impl Diagnostic {
    pub fn new(code: Code, span: impl Into<Option<Span>>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { code, span: span.into(), message: message.into(), help: help.into() }
    }

    pub fn is_error(&self) -> bool {
        !matches!(self.code, Code::Unused | Code::Replay | Code::Scaling | Code::Suspect)
    }
}
