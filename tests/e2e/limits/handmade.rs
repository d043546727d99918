//! Guests in the text format, for what no Rust program compiles to.

use super::*;
use crate::support::probe::watch;

pub const SLEEP: &str = "(call $block (call $subscribe (i64.const 0x7fffffffffffffff)))";

/// The bodies of a module's exports. Each runs, and then the export returns a proper result.
#[derive(Default)]
pub struct Guest<'a> {
    pub describe: &'a str,
    /// Of `reconcile` and `map`, or of `render`.
    pub work: &'a str,
    /// Further items of the component.
    pub items: &'a str,
}

pub fn needs() -> Value {
    json!({"kube": [SERVICE_ACCOUNTS.rule(&["watch"]), CONFIG_MAPS.rule(&["watch"])]})
}

impl Guest<'_> {
    /// It reconciles ServiceAccounts and maps ConfigMaps.
    pub fn controller(&self) -> Vec<u8> {
        let description = json!({
            "name": "handmade",
            "version": "1",
            "primary": watch(SERVICE_ACCOUNTS, json!({})),
            "watches": [watch(CONFIG_MAPS, json!({"trigger": {"by": "map"}}))],
            "needs": needs(),
        });
        let exports = r#"
            (func $reconcile (param "request" string) (result string)
                (canon lift (core func $main "reconcile") OPTIONS))
            (func $map (param "request" string) (result (result string (error string)))
                (canon lift (core func $main "map") OPTIONS))
            (instance $reconciler
                (export "describe" (func $describe))
                (export "reconcile" (func $reconcile)))
            (instance $mapper (export "map" (func $map)))
            (export "oarlock:plugin/reconciler@0.1.0" (instance $reconciler))
            (export "oarlock:plugin/mapper@0.1.0" (instance $mapper))"#;
        self.assemble(&description, exports)
    }

    pub fn renderer(&self) -> Vec<u8> {
        let exports = r#"
            (func $render (param "config" string) (param "input" string)
                (result (result (list u8) (error string)))
                (canon lift (core func $main "render") OPTIONS))
            (instance $formatter
                (export "describe" (func $describe))
                (export "render" (func $render)))
            (export "oarlock:plugin/formatter@0.1.0" (instance $formatter))"#;
        self.assemble(
            &json!({"name": "handmade", "version": "1", "format": "json"}),
            exports,
        )
    }

    fn assemble(&self, description: &Value, exports: &str) -> Vec<u8> {
        let description = description.to_string();
        let source = include_str!("handmade.wat")
            .replace("EXPORTS", exports)
            .replace(
                "OPTIONS",
                r#"(memory (core memory $heap "memory")) (realloc (core func $heap "realloc"))"#,
            )
            .replace("DESCRIPTION_LENGTH", &description.len().to_string())
            .replace("DESCRIPTION", &format!("{description:?}"))
            .replace("ITEMS", self.items)
            .replace("ON_DESCRIBE", self.describe)
            .replace("ON_WORK", self.work);
        wat::parse_str(source).unwrap()
    }
}
