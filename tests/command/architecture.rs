//! The imports between source files, held to what `docs/architecture.md` says of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use syn::visit::{self, Visit};

/// The crates under `src`, which Cargo keeps in order.
const CRATES: [&str; 4] = ["core", "language", "engine", "algorithms"];

/// A module may import only those before it.
const ORDER: &str = "bits rows precise observer random wording diagnostic limits statistics data graph model syntax formats check \
                     engine factors exact plan sample minimize partition learn draw verify run report out driver facade lsp cli";

/// Crates, and the only modules that may use each.
const CONFINED: [(&str, &str); 9] = [
    ("lsp_server", "lsp"),
    ("gen_lsp_types", "lsp"),
    ("pest", "syntax"),
    ("fearless_simd", "engine"),
    ("plotters", "report"),
    ("maud", "report"),
    ("clap", "cli"),
    ("indicatif", "cli"),
    ("signal_hook", "cli"),
];

type Name = Vec<String>;

/// The paths that one file mentions.
#[derive(Default)]
struct Mentions {
    used: BTreeSet<Name>,
    reexported: BTreeMap<String, Name>,
}

fn leaves(tree: &syn::UseTree, prefix: Name) -> Vec<Name> {
    let with = |ident: &syn::Ident| [&prefix[..], &[ident.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => leaves(&path.tree, with(&path.ident)),
        syn::UseTree::Name(name) => vec![with(&name.ident)],
        syn::UseTree::Rename(rename) => vec![with(&rename.ident)],
        syn::UseTree::Glob(_) => vec![prefix],
        syn::UseTree::Group(group) => group.items.iter().flat_map(|item| leaves(item, prefix.clone())).collect(),
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for path in leaves(&item.tree, Vec::new()) {
            match item.vis {
                syn::Visibility::Inherited => drop(self.used.insert(path)),
                _ => drop(self.reexported.insert(path[path.len() - 1].clone(), path)),
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    // Unit tests may import anything, and `pub(super)` imports nothing.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

struct Modules(BTreeMap<Name, Mentions>);

static MODULES: LazyLock<Modules> = LazyLock::new(|| {
    let mut modules = Modules(BTreeMap::new());
    modules.add(Path::new("src"), &[]);
    modules
});

impl Modules {
    fn add(&mut self, folder: &Path, parent: &[String]) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_string_lossy().into_owned();
            // The engine is one module. The other crates are only lists of modules.
            let is_list = parent.is_empty() && CRATES.contains(&stem.as_str()) && stem != "engine";
            let is_root = stem == "mod" || stem == "lib" && !parent.is_empty();
            let name = if is_list || is_root { parent.to_vec() } else { [parent, &[stem]].concat() };
            if path.is_dir() {
                self.add(&path, &name);
            } else if path.extension().is_some_and(|it| it == "rs") && name != ["lib"] && name != ["main"] {
                let file = syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap();
                self.0.entry(name).or_default().visit_file(&file);
            }
        }
    }

    /// The module that defines what `path` names, through any re-exports.
    fn resolve(&self, from: &Name, path: &[String]) -> Name {
        let Some((first, rest)) = path.split_first() else { return from.clone() };
        let child = [&from[..], std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" if from[0] == "engine" => self.resolve(&from[..1].to_vec(), rest),
            "crate" => self.resolve(&Vec::new(), rest),
            "super" => self.resolve(&from[..from.len() - 1].to_vec(), rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            _ => match self.0.get(from).and_then(|module| module.reexported.get(first)) {
                Some(origin) if origin.len() > 1 => self.resolve(from, origin),
                _ => from.clone(),
            },
        }
    }

    fn imports(&self, module: &Name) -> BTreeSet<Name> {
        let found = self.0[module].used.iter().map(|path| self.resolve(module, path));
        found.filter(|other| other != module && !other.is_empty()).collect()
    }
}

#[test]
fn folders_import_only_earlier_ones() {
    let modules = &*MODULES;
    let rank = |name: &Name| ORDER.split(' ').position(|it| it == name[0]).expect("every module is in ORDER");
    let pairs = modules.0.keys().flat_map(|from| modules.imports(from).into_iter().map(move |to| (from, to)));
    let backward = pairs.filter(|(from, to)| rank(to) > rank(from));
    let backward: Vec<_> = backward.map(|(from, to)| format!("{} imports {}", from.join("/"), to.join("/"))).collect();
    assert!(backward.is_empty(), "{backward:#?}");
}

#[test]
fn no_files_import_one_another() {
    let modules = &*MODULES;
    let mut imports: BTreeMap<_, _> = modules.0.keys().map(|name| (name.clone(), modules.imports(name))).collect();
    // A file that imports nothing, or that nothing imports, is on no cycle.
    let is_end = |imports: &BTreeMap<Name, BTreeSet<Name>>, name: &Name| {
        !imports[name].iter().any(|to| imports.contains_key(to)) || !imports.values().any(|to| to.contains(name))
    };
    while let Some(end) = imports.keys().find(|name| is_end(&imports, name)).cloned() {
        imports.remove(&end);
    }
    let cyclic: Vec<_> = imports.keys().map(|name| name.join("/")).collect();
    assert!(cyclic.is_empty(), "these files are on or between cycles of imports: {cyclic:#?}");
}

#[test]
fn crates_stay_in_their_folders() {
    for (name, module) in &MODULES.0 {
        for (library, home) in CONFINED {
            let uses = module.used.iter().any(|path| path[0] == library);
            assert!(!uses || name[0] == home, "{} uses {library}, which belongs in {home}", name.join("/"));
        }
    }
}
