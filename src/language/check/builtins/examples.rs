//! The declarations that the built-ins' examples start from.

pub const SPINS: &str = "units x: spin[4, 4]";
pub const BITS: &str = "units x: binary[6]";
pub const MAGNET: &str = "units x: spin[4, 4]\nconnect w = lattice(x)\nenergy = -coupling(w, weights = 1)";
pub const NETWORK: &str = "units x: spin[4, 4]\nconnect w = full(x)";
pub const MEMORY: &str = "data rows = bars_and_stripes(4)\nunits x: spin[4, 4]\nconnect w = full(x)";
pub const RBM: &str =
    "data rows = bars_and_stripes(4)\nunits v: binary[4, 4]\nunits h: hidden binary[8]\nconnect vh = bipartite(v, h)";
pub const ROWS: &str = "data rows = bars_and_stripes(4)";
pub const LEARNED: &str = "learn pcd on rows";
pub const CLASSIFIER: &str = "data rows = load(\"digits.csv\", labels = \"digit\", scale = 16)\nunits v: binary[8, 8]\n\
                              units h: hidden binary[50]\nconnect vh = bipartite(v, h)";
pub const GRAPH: &str = "data g = graph(\"G1.txt\", format = gset)\nunits x: spin[size(g)]";
