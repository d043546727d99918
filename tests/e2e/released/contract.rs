//! The WIT package only gains, so that every released component still links.

use super::{releases, repository};
use std::collections::BTreeMap;
use std::path::Path;
use wit_parser::{
    Function, Interface, PackageId, Resolve, Stability, Type, TypeDefKind, World, WorldItem,
};

type Version = [u64; 3];

/// All that a component can depend on, by name.
struct Contract {
    version: Version,
    items: BTreeMap<String, Item>,
}

struct Item {
    /// What must stay the same.
    shape: String,
    /// The version that `@since` names, or zeros. Unset for an item that needs no such mark.
    since: Option<Version>,
}

impl Contract {
    fn read(folder: &Path) -> Self {
        let mut resolve = Resolve::new();
        let (package, _) = resolve.push_dir(folder).unwrap();
        Self::of(&resolve, package)
    }

    fn parse(text: &str) -> Self {
        let mut resolve = Resolve::new();
        let package = resolve.push_str("inline.wit", text).unwrap();
        Self::of(&resolve, package)
    }

    fn of(resolve: &Resolve, package: PackageId) -> Self {
        let version = resolve.packages[package].name.version.as_ref().unwrap();
        let mut contract = Self {
            version: [version.major, version.minor, version.patch],
            items: BTreeMap::new(),
        };
        for (_, interface) in &resolve.interfaces {
            contract.add_interface(resolve, interface);
        }
        for (_, world) in &resolve.worlds {
            contract.add_world(resolve, world);
        }
        contract
    }

    fn add(&mut self, name: String, shape: String, since: Option<Version>) {
        self.items.insert(name, Item { shape, since });
    }

    fn add_interface(&mut self, resolve: &Resolve, interface: &Interface) {
        let path = path_of(resolve, interface);
        self.add(format!("interface {path}"), String::new(), None);
        for (name, id) in &interface.types {
            self.add(
                format!("type {path}.{name}"),
                shape(resolve, &Type::Id(*id)),
                None,
            );
        }
        for (name, function) in &interface.functions {
            let since = since(&function.stability).max(since(&interface.stability));
            self.add(
                format!("function {path}.{name}"),
                signature(resolve, function),
                Some(since),
            );
        }
    }

    fn add_world(&mut self, resolve: &Resolve, world: &World) {
        for item in world.imports.values() {
            let interface = interface_of(resolve, item);
            let marks = [
                item.stability(resolve),
                &interface.stability,
                &world.stability,
            ];
            let since = marks.into_iter().map(since).max();
            self.add(
                format!("import {} of {}", path_of(resolve, interface), world.name),
                String::new(),
                since,
            );
        }
        // With their functions, since a component must have every one of them.
        let mut exports = Vec::new();
        for interface in world
            .exports
            .values()
            .map(|item| interface_of(resolve, item))
        {
            let path = path_of(resolve, interface);
            exports.extend(
                interface
                    .functions
                    .keys()
                    .map(|name| format!("{path}.{name}")),
            );
            exports.push(path);
        }
        exports.sort();
        self.add(
            format!("the exports of {}", world.name),
            exports.join(", "),
            None,
        );
    }

    /// The ways in which this is more than an addition to a release.
    fn breaks(&self, released: &Self) -> Vec<String> {
        let mut breaks = Vec::new();
        if self.version[..2] != [0, 1] || self.version < released.version {
            breaks.push("the version must stay 0.1.x, and not go back".to_owned());
        }
        for (name, old) in &released.items {
            match self.items.get(name) {
                None => breaks.push(format!("{name} is gone")),
                Some(new) if new.shape != old.shape => {
                    breaks.push(format!(
                        "{name} changed from `{}` to `{}`",
                        old.shape, new.shape
                    ));
                }
                Some(_) => {}
            }
        }
        for (name, new) in &self.items {
            if !released.items.contains_key(name)
                && new.since.is_some_and(|since| since <= released.version)
            {
                breaks.push(format!(
                    "{name} is new: mark it @since a version that is not released"
                ));
            }
        }
        breaks
    }
}

fn since(stability: &Stability) -> Version {
    match stability {
        Stability::Stable { since, .. } => [since.major, since.minor, since.patch],
        _ => [0; 3],
    }
}

fn interface_of<'a>(resolve: &'a Resolve, item: &WorldItem) -> &'a Interface {
    let WorldItem::Interface { id, .. } = item else {
        panic!("a world should name only interfaces: {item:?}")
    };
    &resolve.interfaces[*id]
}

/// Without the patch version, which linking ignores.
fn path_of(resolve: &Resolve, interface: &Interface) -> String {
    let package = &resolve.packages[interface.package.unwrap()].name;
    let name = interface.name.as_ref().unwrap();
    let version = package.version.as_ref().unwrap();
    format!(
        "{}:{}/{name}@{}.{}",
        package.namespace, package.name, version.major, version.minor
    )
}

fn signature(resolve: &Resolve, function: &Function) -> String {
    let parameters = list(
        function
            .params
            .iter()
            .map(|param| format!("{}: {}", param.name, shape(resolve, &param.ty))),
    );
    format!(
        "{:?}({parameters}) -> {}",
        function.kind,
        shape_or_none(resolve, &function.result)
    )
}

/// A type, with those that it names spelled out.
fn shape(resolve: &Resolve, of: &Type) -> String {
    let Type::Id(id) = of else {
        return format!("{of:?}");
    };
    let one = |inner: &Type| shape(resolve, inner);
    let optional = |inner: &Option<Type>| shape_or_none(resolve, inner);
    let kind = &resolve.types[*id].kind;
    let parts = match kind {
        TypeDefKind::Type(alias) => return one(alias),
        TypeDefKind::List(item) | TypeDefKind::Option(item) => one(item),
        TypeDefKind::Result(result) => list([&result.ok, &result.err].map(optional)),
        TypeDefKind::Tuple(tuple) => list(tuple.types.iter().map(one)),
        TypeDefKind::Record(record) => list(
            record
                .fields
                .iter()
                .map(|field| format!("{}: {}", field.name, one(&field.ty))),
        ),
        TypeDefKind::Variant(variant) => list(
            variant
                .cases
                .iter()
                .map(|case| format!("{}: {}", case.name, optional(&case.ty))),
        ),
        TypeDefKind::Enum(words) => list(words.cases.iter().map(|case| case.name.clone())),
        other => panic!("teach this test to compare a {}", other.as_str()),
    };
    format!("{}<{parts}>", kind.as_str())
}

fn shape_or_none(resolve: &Resolve, of: &Option<Type>) -> String {
    of.as_ref()
        .map_or("_".into(), |inner| shape(resolve, inner))
}

fn list(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts).join(", ")
}

#[test]
fn the_wit_only_gains_against_every_release() {
    let current = Contract::read(&repository().join("wit/package"));
    for release in releases() {
        let breaks = current.breaks(&Contract::read(&release.join("wit")));
        assert!(
            breaks.is_empty(),
            "against {}: {breaks:#?}",
            release.display()
        );
    }
}

const SAMPLE: &str = "
    package a:b@0.1.0;
    interface store {
        record key { name: string }
        enum level { low, high }
        variant found { nothing, text(string) }
        get: func(key: key, limit: u32) -> result<found, string>;
        clear: func();
    }
    interface spare { idle: func(); }
    interface guest { run: func(); }
    world plugin { import store; export guest; }
";

/// The breaks of a next version of the sample, in which one text replaces another.
fn breaks_after(old: &str, new: &str) -> Vec<String> {
    assert!(SAMPLE.contains(old), "{old}");
    Contract::parse(&SAMPLE.replace(old, new).replace("@0.1.0", "@0.1.1"))
        .breaks(&Contract::parse(SAMPLE))
}

#[test]
fn additions_that_are_marked_pass() {
    for (place, addition) in [
        ("clear:", "@since(version = 0.1.1) put: func();"),
        ("clear:", "record pair { left: u8 }"),
        ("import store;", "@since(version = 0.1.1) import spare;"),
        (
            "world",
            "@since(version = 0.1.1) interface extra { call: func(); }",
        ),
        ("world", "world other { export spare; }"),
    ] {
        assert_eq!(
            breaks_after(place, &format!("{addition} {place}")),
            [""; 0],
            "{addition}"
        );
    }
}

#[test]
fn every_other_change_is_named() {
    for (old, new, expected) in [
        ("clear: func();", "", "store@0.1.clear is gone"),
        (
            "interface spare { idle: func(); }",
            "",
            "interface a:b/spare@0.1 is gone",
        ),
        ("import store;", "", "store@0.1 of plugin is gone"),
        ("limit: u32", "limit: u64", "store@0.1.get changed"),
        ("limit: u32", "most: u32", "store@0.1.get changed"),
        (
            "result<found, string>",
            "result<found>",
            "store@0.1.get changed",
        ),
        (
            "name: string",
            "name: string, uid: option<string>",
            "store@0.1.key changed",
        ),
        ("low, high", "low, high, top", "store@0.1.level changed"),
        ("text(string)", "text(list<u8>)", "store@0.1.found changed"),
        (
            "export guest;",
            "export guest; @since(version = 0.1.1) export spare;",
            "the exports of plugin changed",
        ),
        (
            "run: func();",
            "run: func(); @since(version = 0.1.1) stop: func();",
            "the exports of plugin changed",
        ),
        ("clear:", "put: func(); clear:", "store@0.1.put is new"),
        (
            "clear:",
            "@since(version = 0.1.0) put: func(); clear:",
            "store@0.1.put is new",
        ),
        (
            "import store;",
            "import store; import spare;",
            "spare@0.1 of plugin is new",
        ),
        ("@0.1.0", "@0.2.0", "must stay 0.1.x"),
    ] {
        let breaks = breaks_after(old, new);
        assert!(
            breaks.iter().any(|found| found.contains(expected)),
            "{old} to {new}: {breaks:#?}"
        );
    }
}
