//! The layers as boxes, bottom up, with a line for each pair that is joined.

use ebmc_core::graph::{Graph, Role};
use maud::html;

use super::figure::{GREY, SHADE, svg};

const MAX_LAYERS: usize = 24;
const PITCH: usize = 96;
const HALF_HEIGHT: usize = 24;
const LEFT: usize = 130;
const RIGHT: usize = 370;

struct Link {
    path: String,
    label: String,
    place: [usize; 2],
    anchor: &'static str,
}

pub fn layers(graph: &Graph) -> String {
    let layers = &graph.layers[..graph.layers.len().min(MAX_LAYERS)];
    let middle = |layer: usize| 40 + PITCH * (layers.len() - 1 - layer);
    let short = |name: &str| {
        if name.chars().count() > 14 { name.chars().take(13).chain(['…']).collect() } else { name.to_owned() }
    };
    let link = |(a, b): (usize, usize)| {
        let joining = graph
            .active_connections()
            .filter(|(_, connection)| connection.layer_pairs().iter().any(|&(x, y)| (x.min(y), x.max(y)) == (a, b)));
        let labels =
            joining.map(|(_, connection)| format!("{}: {}", short(&connection.name), connection.topology.name()));
        let label = labels.collect::<Vec<_>>().join(", ");
        let low = middle(a);
        let high = middle(b);
        let (path, place, anchor) = match b - a {
            0 => (format!("M{RIGHT} {} c50 -16 50 44 0 28", low - 14), [RIGHT + 46, low + 5], "start"),
            1 => (format!("M250 {low} V{high}"), [260, (low + high) / 2 + 5], "start"),
            far => {
                let bend = LEFT - (20 * far).min(LEFT);
                (format!("M{LEFT} {low} C{bend} {low} {bend} {high} {LEFT} {high}"), [LEFT - 4, low + 22], "end")
            }
        };
        Link { path, label, place, anchor }
    };
    let links: Vec<Link> = graph.coupled_layers().into_iter().filter(|&(_, b)| b < layers.len()).map(link).collect();
    let height = middle(0) + 40;
    let content = html! {
        @for Link { path, label, place: [x, y], anchor } in &links {
            path d=(path) fill="none" stroke=(GREY) stroke-width="2" {}
            text x=(x) y=(y) text-anchor=(anchor) { (label) }
        }
        @for (id, layer) in layers.iter().enumerate() {
            @let fill = match layer.role { Role::Visible => "#D6E9F5", Role::Hidden => SHADE, Role::Input => "#FBE8C8" };
            rect x=(LEFT) y=(middle(id) - HALF_HEIGHT) width=(RIGHT - LEFT) height=(2 * HALF_HEIGHT) rx="8" fill=(fill) stroke=(GREY) {}
            text x="250" y=(middle(id) - 4) text-anchor="middle" font-size="15" font-weight="bold" { (short(&layer.name)) }
            text x="250" y=(middle(id) + 15) text-anchor="middle" font-size="12" {
                (layer.role.name()) " " (layer.type_name())
            }
        }
    };
    svg([560, height], content)
}
