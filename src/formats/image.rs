//! PNG and GIF.

use std::io::Cursor;

use crate::data::DataError;
use crate::limits::PIXELS;
use crate::wording::grouped;

/// Each pixel's brightness, from 0 for black to 1 for white, row by row.
pub struct GreyImage {
    pub size: [usize; 2],
    pub pixels: Vec<f32>,
}

/// Transparent pixels are composited on white.
pub fn read_png(bytes: &[u8]) -> Result<GreyImage, DataError> {
    /// Deflate packs no tighter than this, and a pixel takes at least a bit.
    const MAX_PIXELS_PER_BYTE: usize = 8 * 1032;
    const HELP: &str = "save the picture as PNG";
    let damaged = |error: png::DecodingError| DataError::new(format!("it is not a whole PNG file ({error})"), HELP);
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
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
    let brightness = |pixel: &[u8]| {
        let (colour, opacity) = if pixel.len().is_multiple_of(2) {
            (&pixel[..pixel.len() - 1], pixel[pixel.len() - 1])
        } else {
            (pixel, 255)
        };
        // The luma of ITU-R BT.601, in thousandths, so that white is exactly 1.
        let weights: &[u32] = if colour.len() == 3 { &[299, 587, 114] } else { &[1000] };
        let luma: u32 = colour.iter().zip(weights).map(|(&level, weight)| u32::from(level) * weight).sum();
        1.0 - (f64::from(255_000 - luma) * f64::from(opacity) / (255_000.0 * 255.0)) as f32
    };
    let pixels = samples[..frame.buffer_size()].chunks(frame.color_type.samples()).map(brightness).collect();
    Ok(GreyImage { size: [frame.height, frame.width].map(|side| side as usize), pixels })
}

impl GreyImage {
    /// Shrinks by averaging boxes of pixels, and enlarges by nearest neighbour.
    pub fn resized(&self, size: [usize; 2]) -> Self {
        let span = |axis: usize, index: usize| {
            let first = index * self.size[axis] / size[axis];
            first..((index + 1) * self.size[axis] / size[axis]).max(first + 1)
        };
        let mean = |pixel: usize| {
            let (rows, columns) = (span(0, pixel / size[1]), span(1, pixel % size[1]));
            let block = rows.clone().flat_map(|row| &self.pixels[row * self.size[1]..][columns.clone()]);
            (block.map(|&grey| f64::from(grey)).sum::<f64>() / (rows.len() * columns.len()) as f64) as f32
        };
        Self { size, pixels: (0..size[0] * size[1]).map(mean).collect() }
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
    let ([height, width], last) = (frames[0].size.map(|side| side as u16), frames.len() - 1);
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
