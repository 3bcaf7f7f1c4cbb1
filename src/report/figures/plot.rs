//! Charts as SVG. This is the only user of plotters.

use std::ops::Range;

use ebmc_core::wording::significant;
use plotters::prelude::*;

use super::legend::Legend;

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

const FAINT: RGBColor = RGBColor(175, 185, 197);

/// The outlines of a square, a triangle, a diamond and a triangle on its point.
const MARKERS: [&[(i32, i32)]; 4] = [
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -6), (6, 4), (-6, 4)],
    &[(0, -6), (5, 0), (0, 6), (-5, 0)],
    &[(0, 6), (6, -4), (-6, -4)],
];

const MAX_POINTS: usize = 500;

#[derive(Clone, Copy)]
struct SeriesStyle {
    colour: RGBColor,
    /// It tells apart series whose colours are close.
    marker: Option<&'static [(i32, i32)]>,
}

impl SeriesStyle {
    /// More series than the palette holds run through the hues from blue to red, darker and lighter by turns.
    fn nth(index: usize, count: usize) -> Self {
        if count <= COLOURS.len() {
            return Self { colour: COLOURS[index], marker: None };
        }
        let hue = 0.75 * (1.0 - index as f64 / (count - 1) as f64);
        let (red, green, blue) = HSLColor(hue, 0.8, [0.3, 0.47][index % 2]).rgb();
        Self { colour: RGBColor(red, green, blue), marker: Some(MARKERS[index % MARKERS.len()]) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    /// One of many lines, in the background.
    Faint,
    /// Bars of this width, which rise from zero.
    Bars(f64),
    Dots,
    /// Small dots, through which those behind them show.
    Cloud,
    /// Dots on a line, with error bars.
    Measured,
}

pub struct PlotSeries {
    /// Empty if the legend leaves it out.
    name: String,
    mark: Mark,
    /// x, y and the error of y
    points: Vec<[f64; 3]>,
}

impl PlotSeries {
    pub fn new(name: &str, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::with_errors(name, mark, points.into_iter().map(|(x, y)| [x, y, 0.0]))
    }

    /// Leaves out what is not finite, and thins a long series from its end.
    pub fn with_errors(name: &str, mark: Mark, points: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let is_drawable = |value: f64| value.abs() < 1e300;
        let points = points.into_iter().filter(|&[x, y, _]| is_drawable(x) && is_drawable(y));
        let points: Vec<[f64; 3]> =
            points.map(|[x, y, error]| [x, y, if is_drawable(error) { error } else { 0.0 }]).collect();
        let thinned = points.iter().copied().rev().step_by(points.len().div_ceil(MAX_POINTS).max(1)).rev();
        Self { name: name.into(), mark, points: thinned.collect() }
    }

    fn line(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points.iter().map(|&[x, y, _]| (x, y))
    }
}

/// A little wider than the values, and never too narrow to put ticks on.
fn range(values: impl Iterator<Item = f64> + Clone, margin: f64) -> Option<Range<f64>> {
    let (low, high) = (values.clone().reduce(f64::min)?, values.reduce(f64::max)?);
    let size = low.abs().max(high.abs());
    let margin = if high - low > (1e-9 * size).max(1e-200) { margin * (high - low) } else { (0.1 * size).max(1.0) };
    Some(low - margin..high + margin)
}

/// `titles` are those of the two axes. `right` has an axis of its own, titled by its name. `None` if there is no point.
pub fn draw(titles: [&str; 2], series: &[PlotSeries], right: Option<PlotSeries>) -> Option<String> {
    let corners = series.iter().flat_map(|series| {
        series.points.iter().flat_map(|&[x, y, error]| match series.mark {
            Mark::Bars(width) => [(x - width / 2.0, 0.0), (x + width / 2.0, y)],
            _ => [(x, y - error), (x, y + error)],
        })
    });
    let x_range = range(corners.clone().map(|(x, _)| x), 0.02)?;
    let y_range = range(corners.map(|(_, y)| y), 0.06)?;
    let right = right.and_then(|right| Some((range(right.points.iter().map(|point| point[1]), 0.06)?, right)));
    let mut svg = String::new();
    render(&mut svg, titles, [x_range, y_range], series, right).ok()?;
    Some(svg)
}

/// Formats a tick. plotters finds ticks by adding steps, so the one at zero may be off by a rounding error.
fn tick(range: &Range<f64>) -> impl Fn(&f64) -> String + use<> {
    let least = 1e-9 * (range.end - range.start);
    move |&value| significant(if value.abs() < least { 0.0 } else { value }, 10)
}

fn styles(series: &[&PlotSeries]) -> Vec<SeriesStyle> {
    let count = series.iter().filter(|series| series.mark != Mark::Faint).count();
    let mut coloured = (0..count).map(|index| SeriesStyle::nth(index, count));
    let style = |series: &&PlotSeries| if series.mark == Mark::Faint { None } else { coloured.next() };
    series.iter().map(style).map(|style| style.unwrap_or(SeriesStyle { colour: FAINT, marker: None })).collect()
}

fn render(
    svg: &mut String,
    [x_title, y_title]: [&str; 2],
    [x_range, y_range]: [Range<f64>; 2],
    series: &[PlotSeries],
    right: Option<(Range<f64>, PlotSeries)>,
) -> Result<(), Box<dyn std::error::Error>> {
    let all: Vec<&PlotSeries> = series.iter().chain(right.as_ref().map(|(_, right)| right)).collect();
    let styles = styles(&all);
    let named = all.iter().zip(&styles).filter(|(series, _)| !series.name.is_empty());
    let legend = Legend::of(named.clone().map(|(series, _)| series.name.as_str()));
    let root = SVGBackend::with_string(svg, (560, legend.height + 326)).into_drawing_area();
    let x_tick = tick(&x_range);
    let y_tick = tick(&y_range);
    let small = ("sans-serif", 14);
    let large = ("sans-serif", 17);
    root.fill(&WHITE)?;
    // The legend is above the chart, where it hides nothing.
    let (above, area) = root.split_vertically(legend.height);
    for ((_, style), &(x, y)) in named.zip(&legend.keys) {
        let outline = style.marker.unwrap_or(&[(-6, -4), (6, -4), (6, 4), (-6, 4)]);
        above.draw(&(EmptyElement::at((x, y)) + Polygon::new(outline, style.colour)))?;
    }
    legend.lines.iter().try_for_each(|(line, corner)| above.draw(&Text::new(line.as_str(), *corner, small)))?;
    let widest =
        [y_range.start, y_range.end].map(|end| significant(end, 4).len()).into_iter().max().unwrap_or(0) as u32;
    let mut chart = ChartBuilder::on(&area)
        .margin_right(if right.is_some() { 2 } else { 18 })
        .x_label_area_size(46)
        .y_label_area_size(34 + 7 * widest)
        .right_y_label_area_size(if right.is_some() { 62 } else { 0 })
        .build_cartesian_2d(x_range.clone(), y_range.clone())?
        .set_secondary_coord(x_range, right.as_ref().map_or(y_range, |(range, _)| range.clone()));
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(x_title).y_desc(y_title).x_labels(7).y_labels(7).x_label_formatter(&x_tick).y_label_formatter(&y_tick);
    mesh.label_style(small).axis_desc_style(large).max_light_lines(0).bold_line_style(BLACK.mix(0.08)).draw()?;

    for (series, &SeriesStyle { colour, marker }) in series.iter().zip(&styles) {
        if let Mark::Bars(width) = series.mark {
            let bar =
                |(x, y)| Rectangle::new([(x - 0.45 * width, 0.0), (x + 0.45 * width, y)], colour.mix(0.6).filled());
            chart.draw_series(series.line().map(bar))?;
        } else if series.mark == Mark::Cloud {
            chart.draw_series(series.line().map(|point| Circle::new(point, 2, colour.mix(0.5).filled())))?;
        } else if series.mark != Mark::Dots {
            chart.draw_series(LineSeries::new(
                series.line(),
                colour.stroke_width(if series.mark == Mark::Line { 2 } else { 1 }),
            ))?;
        }
        if matches!(series.mark, Mark::Dots | Mark::Measured) || series.points.len() == 1 && series.mark == Mark::Line {
            let bar =
                |&[x, y, error]: &[f64; 3]| ErrorBar::new_vertical(x, y - error, y, y + error, colour.filled(), 6);
            chart.draw_series(series.points.iter().map(bar))?;
        }
        if let Some(outline) = marker {
            chart.draw_series(series.line().map(|point| EmptyElement::at(point) + Polygon::new(outline, colour)))?;
        }
    }
    if let Some((range, right)) = &right {
        let colour = styles[series.len()].colour;
        let tick = tick(range);
        let mut axes = chart.configure_secondary_axes();
        axes.y_desc(&right.name)
            .y_labels(7)
            .y_label_formatter(&tick)
            .label_style(small)
            .axis_desc_style(large)
            .draw()?;
        chart.draw_secondary_series(LineSeries::new(right.line(), colour.stroke_width(2)))?;
    }
    Ok(root.present()?)
}

/// Equal bins: one for each value, where the values are few and lie on a grid.
pub struct Bins {
    first: f64,
    pub width: f64,
    count: usize,
}

impl Bins {
    pub fn covering(values: impl Iterator<Item = f64>) -> Option<Self> {
        const MAX_BINS: f64 = 48.0;
        let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        values.sort_unstable_by(f64::total_cmp);
        let (low, high) = (*values.first()?, *values.last()?);
        let gaps =
            values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 1e-9 * low.abs().max(high.abs()));
        let step = gaps.reduce(f64::min).unwrap_or(1.0);
        // A whole number of steps, so that no bin takes more of a grid's points than another.
        let width = step * ((high - low) / step / MAX_BINS).ceil().max(1.0);
        let first = low - step / 2.0;
        Some(Self { first, width, count: ((high - first) / width) as usize + 1 })
    }

    /// Each bin's centre and its fraction of the total weight. Values outside the bins count only towards the total.
    pub fn fractions(&self, weighted: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        let mut sums = vec![0.0; self.count];
        let mut total = 0.0;
        for (value, weight) in weighted {
            let bin = ((value - self.first) / self.width) as usize;
            if value >= self.first && bin < self.count {
                sums[bin] += weight;
            }
            total += weight;
        }
        sums.into_iter()
            .enumerate()
            .map(|(bin, sum)| (self.first + (bin as f64 + 0.5) * self.width, sum / total))
            .collect()
    }
}

pub fn histogram(titles: [&str; 2], values: impl Iterator<Item = f64> + Clone) -> Option<String> {
    let bins = Bins::covering(values.clone())?;
    draw(titles, &[PlotSeries::new("", Mark::Bars(bins.width), bins.fractions(values.map(|value| (value, 1.0))))], None)
}
