//! Lays out a chart's legend in columns, wrapping long names.

const LEFT: i32 = 60;
const WIDTH: i32 = 490;
const TOP: i32 = 6;
const LINE_HEIGHT: i32 = 16;
/// From the left of an entry to its name.
const KEY_WIDTH: i32 = 16;
const GAP: i32 = 14;

pub struct Legend {
    /// The middle of each entry's key.
    pub keys: Vec<(i32, i32)>,
    /// Each line of text, and its top left corner.
    pub lines: Vec<(String, (i32, i32))>,
    pub height: u32,
}

impl Legend {
    pub fn of<'n>(names: impl Iterator<Item = &'n str>) -> Self {
        let names: Vec<Vec<String>> = names.map(wrapped).collect();
        let pitch = KEY_WIDTH + names.iter().flatten().map(|line| width(line)).max().unwrap_or(0) + GAP;
        let mut keys = Vec::new();
        let mut lines = Vec::new();
        let mut top = TOP;
        for row in names.chunks(((WIDTH + GAP) / pitch).max(1) as usize) {
            for (name, left) in row.iter().zip((0..).map(|column| LEFT + column * pitch)) {
                keys.push((left + 6, top + 5));
                lines.extend(name.iter().cloned().zip((0..).map(|line| (left + KEY_WIDTH, top + line * LINE_HEIGHT))));
            }
            top += LINE_HEIGHT * row.iter().map(Vec::len).max().unwrap_or(1) as i32;
        }
        Self { keys, lines, height: (top.max(TOP + LINE_HEIGHT) + 2) as u32 }
    }
}

/// The viewer chooses the font, so this allows for a wide one.
fn width(text: &str) -> i32 {
    let letter = |letter: char| match letter {
        ' ' | ',' | '.' | '/' | 'i' | 'j' | 'l' => 4,
        'm' | 'w' => 11,
        'a'..='z' | '_' | '-' => 7,
        '0'..='9' => 8,
        _ => 12,
    };
    text.chars().map(letter).sum()
}

/// Breaks after a space or a slash where it can.
fn wrapped(name: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for letter in name.chars() {
        line.push(letter);
        if width(&line) > WIDTH - KEY_WIDTH {
            let last = line.len() - letter.len_utf8();
            let rest = line.split_off(line[..last].rfind([' ', '/']).map_or(last, |mark| mark + 1));
            lines.push(std::mem::replace(&mut line, rest));
        }
    }
    lines.push(line);
    lines
}
