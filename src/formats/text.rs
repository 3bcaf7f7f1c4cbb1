//! The encoding and the line numbers of text files.

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes become U+FFFD, which only a comment or a title may hold.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Lines numbered from 1, whether they end in LF, CRLF or CR.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// The number of the line that follows this text.
pub fn line_after(above: &str) -> usize {
    numbered_lines(&format!("{above}.")).count()
}
