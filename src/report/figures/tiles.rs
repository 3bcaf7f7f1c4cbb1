//! Small pictures of a layer, side by side.

use ebmc_core::graph::formula::Bounds;
use ebmc_core::graph::{Domain, Layer, UnitKind};
use ebmc_core::wording::significant;
use ebmc_language::formats::image::{Canvas, write_gif, write_png};

// The palette holds the greys, a scale from blue through white to red, the classes, UNKNOWN and GUTTER.
const GREYS: u8 = 128;
const SIGNED: u8 = 113;
pub const CLASSES: [[u8; 3]; 13] = [
    [0, 114, 178],
    [230, 159, 0],
    [0, 158, 115],
    [213, 94, 0],
    [204, 121, 167],
    [86, 180, 233],
    [240, 228, 66],
    [20, 20, 20],
    [150, 150, 150],
    [100, 60, 160],
    [130, 80, 40],
    [170, 220, 150],
    [250, 200, 200],
];
pub const BLACK: u8 = 0;
pub const WHITE: u8 = GREYS - 1;
pub const UNKNOWN: u8 = 254;
const GUTTER: u8 = 255;

/// A picture is shown no larger than this on a side, by leaving pixels out.
const MAX_SIDE: usize = 512;

pub fn palette() -> Vec<u8> {
    let greys = (0..GREYS).map(|level| [level * 2 + level / 64; 3]);
    let signed = (0..SIGNED).map(|level| {
        let fraction = 2.0 * f32::from(level) / f32::from(SIGNED - 1) - 1.0;
        let end: [f32; 3] = if fraction < 0.0 { [5.0, 60.0, 140.0] } else { [170.0, 15.0, 30.0] };
        end.map(|end| (255.0 + (end - 255.0) * fraction.abs()) as u8)
    });
    greys.chain(signed).chain(CLASSES).chain([[225, 130, 50], [140, 160, 185]]).flatten().collect()
}

/// The colours of a layer's values.
#[derive(Clone, Copy)]
pub struct Shades {
    kind: UnitKind,
    /// The values that are black and white.
    ends: [f64; 2],
}

impl Shades {
    pub const SPINS: Self = Self { kind: UnitKind::Spin, ends: [-1.0, 1.0] };

    /// Units of too many values to list may use little of their range, so the shades span the values that are `drawn`.
    pub fn new(kind: UnitKind, drawn: impl Iterator<Item = f64>) -> Self {
        let ends = match kind.domain() {
            Domain::Finite(domain) => domain.ends(),
            Domain::Real => [-2.0, 2.0],
            Domain::Interval(_) => {
                let Bounds { low, high, .. } = Bounds::covering(drawn, false);
                [low, if high > low { high } else { low + 1.0 }]
            }
        };
        Self { kind, ends }
    }

    /// The palette index of a value.
    pub fn colour(self, value: f64) -> u8 {
        let [black, white] = self.ends;
        match self.kind {
            UnitKind::Categorical(_) => GREYS + SIGNED + (value as usize % CLASSES.len()) as u8,
            // Black and white would put an edge where the angle wraps.
            UnitKind::Angle => signed(value.cos()),
            _ => (((value - black) / (white - black)).clamp(0.0, 1.0) * f64::from(GREYS - 1)).round() as u8,
        }
    }

    /// What the colours mean, for a caption.
    pub fn key(self) -> String {
        let [black, white] = self.ends.map(|end| significant(end, 3));
        match self.kind {
            UnitKind::Categorical(_) => " Each class has a colour.".into(),
            UnitKind::Angle => " Red is 0, blue is π, and white lies between.".into(),
            UnitKind::Spin | UnitKind::Binary => " White is on.".into(),
            _ => format!(" Black is {black}, and white is {white}."),
        }
    }
}

/// From blue at -1 through white to red at 1.
pub fn signed(fraction: f64) -> u8 {
    GREYS + ((fraction + 1.0) / 2.0 * f64::from(SIGNED - 1)).round() as u8
}

/// A layer's height and width, if it can be drawn. A short list is one row.
pub fn size_of(layer: &Layer) -> Option<[usize; 2]> {
    match layer.shape[..] {
        [height, width] => Some([height, width]),
        [width @ 2..=100] => Some([1, width]),
        _ => None,
    }
}

/// A grid of pictures of one size. They come in groups of `group`, which are not split between rows.
pub struct Tiling {
    pub size: [usize; 2],
    pub group: usize,
}

/// The pictures of a tiling, drawn.
pub struct Sheet {
    pub canvas: Canvas,
    pub columns: usize,
    /// The height and width of one picture, in pixels.
    pub tile: [usize; 2],
}

impl Tiling {
    pub const WIDTH: usize = 560;
    pub const GAP: usize = 4;

    /// How many pictures to show: whole groups, of about 600,000 pixels at most.
    pub fn capacity(&self, max: usize) -> usize {
        let pixels: usize = self.size.iter().map(|side| side.min(&MAX_SIDE)).product();
        let pictures = (600_000 / pixels).clamp(self.group, max);
        pictures - pictures % self.group
    }

    /// The pictures are enlarged as far as `max_width` allows.
    pub fn sheet(&self, pictures: &[Vec<u8>], max_width: usize) -> Sheet {
        let skip = self.size[0].max(self.size[1]).div_ceil(MAX_SIDE);
        let [height, width] = self.size.map(|side| side.div_ceil(skip));
        let groups = pictures.len() / self.group;
        // The grid should be about twice as wide as it is high, with few empty places.
        let penalty = |&columns: &usize| {
            let lines = groups.div_ceil(columns);
            let shape = (columns * self.group * width) as f64 / (2 * lines * height) as f64;
            shape.ln().abs() + 6.0 * (lines * columns - groups) as f64 / groups as f64
        };
        let columns = (1..=groups).min_by(|a, b| penalty(a).total_cmp(&penalty(b))).unwrap_or(1) * self.group;
        let extra = if self.group > 1 { 3 * Self::GAP } else { 0 };
        let gaps = (columns + 1) * Self::GAP + (columns / self.group - 1) * extra;
        let zoom = (max_width.saturating_sub(gaps) / (columns * width)).min(420 / height).clamp(1, 24);
        let corner = |index: usize| {
            let (row, column) = (index / columns, index % columns);
            [
                Self::GAP + row * (height * zoom + Self::GAP + extra),
                Self::GAP + column * (width * zoom + Self::GAP) + column / self.group * extra,
            ]
        };
        let size = [corner(pictures.len() - 1)[0] + height * zoom + Self::GAP, gaps + columns * width * zoom];
        let mut pixels = vec![GUTTER; size[0] * size[1]];
        for (picture, [top, left]) in pictures.iter().zip((0..).map(corner)) {
            for y in 0..height * zoom {
                let line = pixels[(top + y) * size[1] + left..][..width * zoom].iter_mut().enumerate();
                for (x, pixel) in line {
                    *pixel = picture[(y / zoom * self.size[1] + x / zoom) * skip];
                }
            }
        }
        Sheet { canvas: Canvas { size, pixels }, columns, tile: [height * zoom, width * zoom] }
    }

    pub fn png(&self, pictures: &[Vec<u8>]) -> Vec<u8> {
        write_png(&self.sheet(pictures, Self::WIDTH).canvas, &palette())
    }

    pub fn gif(&self, frames: impl Iterator<Item = Vec<Vec<u8>>>) -> Vec<u8> {
        write_gif(frames.map(|pictures| self.sheet(&pictures, Self::WIDTH).canvas).collect(), &palette())
    }
}
