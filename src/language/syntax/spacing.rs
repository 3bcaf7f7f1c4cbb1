//! A spec without its comments, blank lines and spacing.

/// Two texts that give the same result mean the same.
pub fn without_layout(text: &str) -> String {
    let mut kept = String::new();
    let is_word = |mark: char| mark.is_alphanumeric() || "_.".contains(mark);
    for line in text.lines() {
        let mut is_quoted = false;
        let mut is_spaced = false;
        for mark in line.chars() {
            match mark {
                '#' if !is_quoted => break,
                _ if mark.is_whitespace() && !is_quoted => is_spaced = true,
                _ => {
                    if is_spaced && is_word(mark) && kept.ends_with(is_word) {
                        kept.push(' ');
                    }
                    kept.push(mark);
                    is_spaced = false;
                    is_quoted ^= mark == '"';
                }
            }
        }
        if !kept.is_empty() && !kept.ends_with('\n') {
            kept.push('\n');
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_comments_and_spacing_go() {
        let text = "# A note\n\n  data  d = load( \"a #b\" )  # another\nunits x : spin[ 2 ]";
        assert_eq!(super::without_layout(text), "data d=load(\"a #b\")\nunits x:spin[2]\n");
    }
}
