//! PNG and GIF.

use std::io::Cursor;

use ebmc_core::data::DataError;
use ebmc_core::limits::PIXELS;
use ebmc_core::wording::grouped;

/// Brightness is kept in whole numbers and divided once, so that 51 of 255 is exactly 0.2.
pub struct GreyImage {
    pub size: [usize; 2],
    /// Row by row, from 0 for black to `white`.
    pixels: Vec<u64>,
    white: u64,
}

/// Transparent pixels are composited on white.
pub fn read_png(bytes: &[u8]) -> Result<GreyImage, DataError> {
    /// Deflate packs no tighter than this, and a pixel takes at least a bit.
    const MAX_PIXELS_PER_BYTE: usize = 8 * 1032;
    const HELP: &str = "save the picture as PNG";
    let damaged = |error: png::DecodingError| DataError::new(format!("it is not a whole PNG file ({error})"), HELP);
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let size =
        decoder.read_header_info().map(|info| [info.height, info.width]).map_err(damaged)?.map(|side| side as usize);
    if size[0] * size[1] > PIXELS.min(MAX_PIXELS_PER_BYTE * bytes.len()) {
        let reason = if size[0] * size[1] > PIXELS {
            format!("over the limit of {}", grouped(PIXELS))
        } else {
            "more than the file holds".into()
        };
        return Err(DataError::new(
            format!("its {} x {} pixels are {reason}", size[0], size[1]),
            "use a smaller picture, and check that it is whole",
        ));
    }
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    let channels = frame.color_type.samples();
    let depth = frame.bit_depth as usize / 8;
    let full = (1u64 << (8 * depth)) - 1;
    // The luma of ITU-R BT.601, in thousandths.
    let weights: &[u64] = if channels >= 3 { &[299, 587, 114] } else { &[1000] };
    let brightness = |pixel: &[u8]| {
        let mut levels =
            pixel.chunks(depth).map(|bytes| bytes.iter().fold(0, |level, &byte| level << 8 | u64::from(byte)));
        let luma: u64 = weights.iter().zip(&mut levels).map(|(weight, level)| weight * level).sum();
        let opacity = levels.next().unwrap_or(full);
        luma * opacity + 1000 * full * (full - opacity)
    };
    let pixels = samples[..frame.buffer_size()].chunks(channels * depth).map(brightness).collect();
    Ok(GreyImage { size: [frame.height, frame.width].map(|side| side as usize), pixels, white: 1000 * full * full })
}

impl GreyImage {
    /// Each pixel from 0 to 1, at this size. It shrinks by averaging boxes, and enlarges by nearest neighbour.
    pub fn brightness(&self, size: [usize; 2], is_inverted: bool) -> impl Iterator<Item = f64> {
        let span = move |axis: usize, index: usize| {
            let first = index * self.size[axis] / size[axis];
            first..((index + 1) * self.size[axis] / size[axis]).max(first + 1)
        };
        (0..size[0] * size[1]).map(move |pixel| {
            let rows = span(0, pixel / size[1]);
            let columns = span(1, pixel % size[1]);
            let white = u128::from(self.white) * (rows.len() * columns.len()) as u128;
            let block = rows.flat_map(|row| &self.pixels[row * self.size[1]..][columns.clone()]);
            let sum: u128 = block.map(|&grey| u128::from(grey)).sum();
            (if is_inverted { white - sum } else { sum }) as f64 / white as f64
        })
    }
}

/// An indexed image: each pixel is an index into a palette.
#[derive(Clone)]
pub struct Canvas {
    pub size: [usize; 2],
    pub pixels: Vec<u8>,
}

const IN_MEMORY: &str = "a canvas fills its size, and memory takes the file";

pub fn write_png(canvas: &Canvas, palette: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, canvas.size[1] as u32, canvas.size[0] as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&canvas.pixels)).expect(IN_MEMORY);
    bytes
}

/// The animation loops, and pauses on its first and last frames.
pub fn write_gif(frames: Vec<Canvas>, palette: &[u8]) -> Vec<u8> {
    let [height, width] = frames[0].size.map(|side| side as u16);
    let last = frames.len() - 1;
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, palette).expect(IN_MEMORY);
    encoder.set_repeat(gif::Repeat::Infinite).expect(IN_MEMORY);
    for (index, canvas) in frames.into_iter().enumerate() {
        let delay = if index == 0 || index == last { 120 } else { 12 };
        encoder
            .write_frame(&gif::Frame { delay, ..gif::Frame::from_indexed_pixels(width, height, canvas.pixels, None) })
            .expect(IN_MEMORY);
    }
    encoder.into_inner().expect(IN_MEMORY)
}
