//! The encoding and the line numbers of text files.

use std::borrow::Cow;

use ebmc_core::data::DataError;

/// UTF-8, or UTF-16 after a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, DataError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        Err(DataError::new("it is neither text nor a .npy array", "save it as text in UTF-8, or with `numpy.save`"))
    } else if is_malformed {
        let line = line_after(&text[..text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0)]);
        let message = format!("the file is not {}: line {line} holds a byte that is no character", encoding.name());
        Err(DataError::new(message, "save it as UTF-8; in Excel, choose \"CSV UTF-8\""))
    } else {
        Ok(text)
    }
}

/// For files in which a malformed byte is harmless in a comment or a name, and whose parsers refuse it elsewhere.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Lines numbered from 1, whether they end in LF, CRLF or CR.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// CRLF if the first line ends so, and otherwise LF.
pub fn line_end(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// The number of the line that follows this text.
pub fn line_after(above: &str) -> usize {
    numbered_lines(&format!("{above}.")).count()
}
