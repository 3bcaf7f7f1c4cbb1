//! An image with its caption.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, PreEscaped, html};

/// An SVG needs this in a file of its own, but not within a page.
pub const SVG_NAMESPACE: &str = "http://www.w3.org/2000/svg";

pub struct Figure {
    pub file_name: String,
    caption: String,
    pub bytes: Vec<u8>,
}

impl Figure {
    pub fn new(file_name: impl Into<String>, caption: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { file_name: file_name.into(), caption: caption.into(), bytes: bytes.into() }
    }

    pub fn markup(&self) -> Markup {
        let extension = self.file_name.rsplit('.').next().unwrap_or_default();
        html! {
            figure {
                @if extension == "svg" {
                    (PreEscaped(String::from_utf8_lossy(&self.bytes).replacen(&format!(r#" xmlns="{SVG_NAMESPACE}""#), "", 1)))
                } @else {
                    img alt=(self.caption) src={ "data:image/" (extension) ";base64," (BASE64_STANDARD.encode(&self.bytes)) };
                }
                figcaption { (self.caption) }
            }
        }
    }
}
