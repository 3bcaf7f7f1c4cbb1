//! An image with its caption.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, PreEscaped, html};

/// An SVG needs this in a file of its own, but not within a page.
const SVG_NAMESPACE: &str = "http://www.w3.org/2000/svg";

/// The page's style sheet has a dark counterpart of each of these.
pub const PAPER: &str = "#FFFFFF";
pub const INK: &str = "#000000";
pub const GREY: &str = "#55606E";
pub const FAINT: &str = "#AFB9C5";
pub const SHADE: &str = "#ECEFF2";
pub const BLUE: &str = "#0072B2";
pub const ORANGE: &str = "#D55E00";
pub const GREEN: &str = "#009E73";

/// A picture on white, whose text is black.
pub fn svg([width, height]: [usize; 2], content: Markup) -> String {
    let svg = html! {
        svg width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } xmlns=(SVG_NAMESPACE) font-family="sans-serif" font-size="13" fill=(INK) {
            rect width=(width) height=(height) fill=(PAPER) {}
            (content)
        }
    };
    svg.into_string()
}

pub struct Figure {
    pub file_name: String,
    caption: String,
    pub bytes: Vec<u8>,
    /// Whether it takes the page's whole width.
    is_wide: bool,
}

impl Figure {
    pub fn new(file_name: impl Into<String>, caption: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { file_name: file_name.into(), caption: caption.into(), bytes: bytes.into(), is_wide: false }
    }

    pub fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    pub fn markup(&self) -> Markup {
        let extension = self.file_name.rsplit('.').next().unwrap_or_default();
        html! {
            figure.wide[self.is_wide] {
                @if extension == "svg" {
                    div { (PreEscaped(String::from_utf8_lossy(&self.bytes).replacen(&format!(r#" xmlns="{SVG_NAMESPACE}""#), "", 1))) }
                } @else {
                    img alt=(self.caption) src={ "data:image/" (extension) ";base64," (BASE64_STANDARD.encode(&self.bytes)) };
                }
                figcaption { (self.caption) }
            }
        }
    }
}
