//! A PNG, or a folder of them, as rows.

use std::path::{Path, PathBuf};

use ebmc_core::data::{Cells, DataError, Dataset, ImageOptions};
use ebmc_core::limits::PIXELS;
use ebmc_core::wording::grouped;

use super::image;

pub fn read(
    path: &Path,
    ImageOptions { size, is_inverted }: ImageOptions,
    read_file: impl Fn(&Path) -> Result<Vec<u8>, DataError>,
) -> Result<Dataset, DataError> {
    let paths = if path.is_dir() {
        pictures_in(path).map_err(|error| error.within(path.display()))?
    } else {
        vec![path.into()]
    };
    let mut cells = Cells::default();
    let mut common_size = size;
    for file in &paths {
        let picture = image::read_png(&read_file(file)?).map_err(|error| error.within(file.display()))?;
        let [height, width] = *common_size.get_or_insert(picture.size);
        if height.saturating_mul(width).saturating_mul(paths.len()) > PIXELS {
            let message =
                format!("at {height} x {width}, its pictures are over the limit of {} pixels in all", grouped(PIXELS));
            return Err(DataError::new(message, "shrink them, as with `size = [32, 32]`").within(path.display()));
        } else if size.is_none() && picture.size != [height, width] {
            let [rows, columns] = picture.size;
            let first = paths[0].display();
            let message = format!("it is {rows} x {columns}, and {first} is {height} x {width}");
            return Err(DataError::new(message, "give them one size, as with `size = [32, 32]`").within(file.display()));
        }
        for grey in picture.brightness([height, width], is_inverted) {
            cells.push(grey);
        }
    }
    let mut rows = Dataset::new(cells, common_size.into_iter().flatten().product());
    rows.picture = common_size;
    Ok(rows)
}

/// In name order. Hidden files and notes are skipped, and a picture of another kind is refused.
fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>, DataError> {
    let entries = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        entries.map_err(|error| DataError::new(error.to_string(), "give a folder that you may read"))?;
    paths.retain(|path| path.is_file() && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    paths.sort();
    let has_extension = |path: &Path, extensions: &[&str]| {
        path.extension().is_some_and(|actual| extensions.iter().any(|extension| actual.eq_ignore_ascii_case(extension)))
    };
    if let Some(other) =
        paths.iter().find(|path| has_extension(path, &["jpg", "jpeg", "gif", "bmp", "webp", "tif", "tiff", "heic"]))
    {
        let message = format!("{} is not a PNG", other.file_name().unwrap_or_default().display());
        return Err(DataError::new(message, "save it as PNG, or move it out of the folder"));
    }
    paths.retain(|path| has_extension(path, &["png"]));
    if paths.is_empty() {
        Err(DataError::new("it holds no .png file", "give the folder that holds the pictures themselves"))
    } else {
        Ok(paths)
    }
}
