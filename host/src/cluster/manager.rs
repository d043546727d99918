//! The field managers under which plugins write: `oarlock/PLUGIN[/SUFFIX]`.

const PREFIX: &str = "oarlock/";

pub fn of_plugin(plugin: &str, suffix: Option<&str>) -> String {
    match suffix {
        Some(suffix) => format!("{PREFIX}{plugin}/{suffix}"),
        None => format!("{PREFIX}{plugin}"),
    }
}

pub fn plugin_of(manager: &str) -> Option<&str> {
    manager.strip_prefix(PREFIX)?.split('/').next()
}
