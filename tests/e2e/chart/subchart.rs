//! The chart as a dependency of another.

use super::*;

const PLUGIN_CRD: &str = OWN_CRDS[0];

/// A chart with nothing but this one, once for each entry, whose fields are added to the dependency.
fn parent(entries: &[Value]) -> Folder {
    let repository = format!("file://{CHART}");
    let base = json!({"name": "oarlock", "version": "*", "repository": repository});
    let entries = entries.iter().cloned();
    let dependencies = Vec::from_iter(entries.map(|entry| merge(base.clone(), entry)));
    let chart = json!({
        "apiVersion": "v2",
        "name": "platform",
        "version": "1.0.0",
        "dependencies": dependencies,
    });
    let folder = Folder::with(&[]);
    folder.write("Chart.yaml", chart.to_string());
    let build = ["dependency", "build", path_of(&folder)];
    helm(&build, &Value::Null, None).unwrap();
    folder
}

fn path_of(folder: &Folder) -> &str {
    folder.path().to_str().unwrap()
}

fn render_parent(parent: &Folder, values: Value) -> Result<Vec<Value>, String> {
    let arguments = ["template", "shop", path_of(parent), "--include-crds"];
    helm(&arguments, &values, None).map(|text| documents(&text))
}

#[test]
fn the_parents_condition_and_the_plugins_switches_decide_what_comes() {
    let plain = json!({"condition": "oarlock.enabled"});
    let aliased = json!({"alias": "edgeHost", "condition": "edgeHost.enabled"});
    for (entry, key, name) in [
        (plain, "oarlock", "shop-oarlock"),
        (aliased, "edgeHost", "shop-edge-host"),
    ] {
        let parent = parent(&[entry]);
        let with = |values: Value| {
            let values = json!({"global": {"region": "north"}, key: values});
            render_parent(&parent, values).unwrap()
        };
        let plugin = switch_on(&["pod-secret"]);
        let off = with(merge(plugin.clone(), json!({"enabled": false})));
        assert_eq!(off, [Value::Null; 0]);

        let bare = with(json!({"enabled": true}));
        assert_eq!(names(&json!(of_kind(&bare, "Deployment"))), [name]);
        assert_eq!(names(&json!(of_kind(&bare, CRDS.name))), OWN_CRDS);

        let on = with(merge(plugin, json!({"enabled": true})));
        assert_eq!(names(&json!(of_kind(&on, "Plugin"))), ["pod-secret"]);
        let crds = json!(of_kind(&on, CRDS.name));
        assert_eq!(names(&crds), [&OWN_CRDS[..], &[USERS_CRD]].concat());
    }
}

#[test]
fn two_aliases_share_no_name_and_select_only_their_own_pods() {
    let parent = parent(&[json!({"alias": "s"}), json!({"alias": "op"})]);
    let objects = render_parent(&parent, json!({"op": switch_on(&["pod-secret"])})).unwrap();
    let mut seen = BTreeSet::new();
    for object in objects.iter().filter(|object| object["kind"] != CRDS.name) {
        let id = (text(&object["kind"]), name_of(object));
        assert!(seen.insert(id), "{id:?} comes twice");
    }
    let [first, second] = of_kind(&objects, "Deployment")[..] else {
        panic!("{seen:?}")
    };
    assert_ne!(first["spec"]["selector"], second["spec"]["selector"]);
}

#[test]
fn the_names_can_be_chosen() {
    let parent = parent(&[json!({"alias": "edge"})]);
    for (values, name) in [
        (json!({"nameOverride": "oarlock"}), "shop-oarlock"),
        (json!({"fullnameOverride": "rower"}), "rower"),
    ] {
        let objects = render_parent(&parent, json!({"edge": values})).unwrap();
        assert_eq!(names(&json!(of_kind(&objects, "Deployment"))), [name]);
    }
    let unheeded = render_parent(&parent, json!({"edge": {"enabled": false}}));
    assert_contains(&unheeded.unwrap_err(), &["`condition: edge.enabled`"]);
}

#[tokio::test]
async fn switched_on_by_an_upgrade_it_brings_its_crds_and_leaves_them_when_it_goes() {
    let cluster = Cluster::private().await;
    let crds = cluster.global(CRDS);
    let plugins = cluster.global(PLUGINS);
    let parent = parent(&[json!({"condition": "oarlock.enabled"})]);
    let upgrade = |values: Value| {
        install_chart(
            &cluster,
            "shop",
            path_of(&parent),
            json!({"oarlock": values}),
        )
    };
    upgrade(json!({"enabled": false})).unwrap();
    assert_eq!(crds.get(PLUGIN_CRD).await, None);

    let with_plugin = merge(switch_on(&["pod-secret"]), json!({"enabled": true}));
    let too_early = upgrade(with_plugin.clone()).unwrap_err();
    assert_contains(&too_early, &["upgrade once with no plugin"]);
    upgrade(json!({"enabled": true})).unwrap();
    let is_served = |crd: &Value| condition(&crd["status"], "Established")["status"] == "True";
    crds.wait_for(PLUGIN_CRD, is_served).await;
    upgrade(with_plugin).unwrap();
    assert!(plugins.get("pod-secret").await.is_some());

    upgrade(json!({"enabled": false})).unwrap();
    assert_eq!(plugins.get("pod-secret").await, None);
    for name in [PLUGIN_CRD, USERS_CRD] {
        let crd = crds.get(name).await.unwrap();
        assert!(crd["metadata"]["deletionTimestamp"].is_null());
    }
}
