//! Axes and a colour bar around a picture of signed values. This is the only user of embedded-graphics.

use std::convert::Infallible;

use ebmc_core::wording::significant;
use ebmc_language::formats::image::{Canvas, write_png};
use embedded_graphics::mono_font::{MonoTextStyle, iso_8859_1::FONT_7X13};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};

use super::tiles::{self, BLACK, WHITE};

/// The height and width of a letter.
const LETTER: [usize; 2] = [13, 7];
const TICK: usize = 4;
const LEFT: usize = 46;
const RIGHT: usize = 12;
const TOP: usize = 8;
const BOTTOM: usize = 96;
const BAR: [usize; 2] = [12, 201];
const MIN_SIZE: [usize; 2] = [120, 280];

/// What the axes add to a picture's width.
pub const MARGINS: usize = LEFT + RIGHT;

pub struct PictureAxis {
    pub title: String,
    /// Each tick's distance from the picture's top or left edge, and its label.
    pub ticks: Vec<(usize, String)>,
}

/// The colours run from -`largest` to `largest`.
pub fn png(picture: &Canvas, [rows, columns]: [&PictureAxis; 2], entry: &str, largest: f64) -> Vec<u8> {
    let [height, width] = picture.size;
    let room = [height.max(MIN_SIZE[0]), width.max(MIN_SIZE[1])];
    let size = [TOP + room[0] + BOTTOM, room[1] + MARGINS];
    let mut drawing = Drawing(Canvas { size, pixels: vec![WHITE; size[0] * size[1]] });
    let [top, left] = [TOP + (room[0] - height) / 2, LEFT + (room[1] - width) / 2];
    drawing.fill([top, left], picture.size, |y, x| picture.pixels[y * width + x]);

    for (y, label) in spaced(&rows.ticks, LETTER[0]) {
        drawing.fill([top + y, left - TICK], [1, TICK], |_, _| BLACK);
        drawing.write(label, |down, along| [top + y + down - LETTER[0] / 2, left - TICK - 2 - length(label) + along]);
    }
    let title = fitted(&rows.title, room[0]);
    drawing.write(&title, |down, along| [TOP + (room[0] + length(&title)) / 2 - along, left - LEFT + 2 + down]);

    let below = top + height;
    let widest = columns.ticks.iter().map(|(_, label)| length(label)).max().unwrap_or(0);
    for (x, label) in spaced(&columns.ticks, widest + LETTER[1]) {
        drawing.tick([below, left + x], label);
    }
    let middle = LEFT + room[1] / 2;
    drawing.centred([below + 22, middle], &fitted(&columns.title, room[1]));
    drawing.colour_bar([below + 48, middle - BAR[1] / 2], entry, largest);
    write_png(&drawing.0, &tiles::palette())
}

fn length(text: &str) -> usize {
    LETTER[1] * text.chars().count()
}

fn fitted(text: &str, room: usize) -> String {
    if length(text) <= room {
        text.into()
    } else {
        text.chars().take(room / LETTER[1] - 3).chain("...".chars()).collect()
    }
}

/// Leaves out each tick that is within `gap` of the one before.
fn spaced(ticks: &[(usize, String)], gap: usize) -> Vec<&(usize, String)> {
    let mut kept = Vec::new();
    let mut next = 0;
    for tick @ &(place, _) in ticks {
        if place >= next {
            kept.push(tick);
            next = place + gap;
        }
    }
    kept
}

struct Drawing(Canvas);

impl Drawing {
    fn set(&mut self, [y, x]: [usize; 2], colour: u8) {
        let Canvas { size: [height, width], pixels } = &mut self.0;
        if y < *height && x < *width {
            pixels[y * *width + x] = colour;
        }
    }

    fn fill(&mut self, [top, left]: [usize; 2], [height, width]: [usize; 2], colour: impl Fn(usize, usize) -> u8) {
        for y in 0..height {
            for x in 0..width {
                self.set([top + y, left + x], colour(y, x));
            }
        }
    }

    /// `place` takes a pixel's distances down and along the text to its row and column.
    fn write(&mut self, text: &str, place: impl Fn(usize, usize) -> [usize; 2]) {
        let style = MonoTextStyle::new(&FONT_7X13, BinaryColor::On);
        let mut ink = Ink(Vec::new());
        let Ok(_) = Text::with_baseline(text, Point::zero(), style, Baseline::Top).draw(&mut ink);
        for point in ink.0 {
            self.set(place(point.y as usize, point.x as usize), BLACK);
        }
    }

    fn centred(&mut self, [top, middle]: [usize; 2], text: &str) {
        self.write(text, |down, along| [top + down, middle.saturating_sub(length(text) / 2) + along]);
    }

    fn tick(&mut self, [top, x]: [usize; 2], label: &str) {
        self.fill([top, x], [TICK, 1], |_, _| BLACK);
        self.centred([top + TICK + 1, x], label);
    }

    fn colour_bar(&mut self, [top, left]: [usize; 2], title: &str, largest: f64) {
        let half = BAR[1] / 2;
        self.fill([top - 1, left - 1], BAR.map(|side| side + 2), |_, _| BLACK);
        self.fill([top, left], BAR, |_, x| tiles::signed(x as f64 / half as f64 - 1.0));
        for (x, value) in [(0, -largest), (half, 0.0), (2 * half, largest)] {
            self.tick([top + BAR[0], left + x], &significant(value, 3));
        }
        self.centred([top, left - 30], title);
    }
}

/// The pixels of some text.
struct Ink(Vec<Point>);

impl OriginDimensions for Ink {
    fn size(&self) -> Size {
        Size::new_equal(u16::MAX.into())
    }
}

impl DrawTarget for Ink {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        self.0.extend(pixels.into_iter().map(|Pixel(point, _)| point));
        Ok(())
    }
}
