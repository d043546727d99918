//! Generated bindings. Each export has its own macro, so that a component holds only those that it
//! implements.
#![allow(missing_docs, unsafe_code)]

pub use controller::exports::oarlock::plugin::reconciler::Guest as Reconciler;
#[cfg(feature = "crd")]
pub use definitions::exports::oarlock::plugin::definitions::Guest as Definitions;
pub use mapper::exports::oarlock::plugin::mapper::Guest as Mapper;
pub use predicate::exports::oarlock::plugin::predicate::Guest as Predicate;
pub use renderer::exports::oarlock::plugin::formatter::Guest as Formatter;
pub use webhooks::exports::oarlock::plugin::admission::Guest as Admission;
pub use webhooks::exports::oarlock::plugin::converter::Guest as Converter;

pub mod controller {
    wit_bindgen::generate!({
        path: "wit",
        world: "oarlock:plugin/controller",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_controller",
    });
}

pub mod predicate {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package oarlock:sdk-predicate;
                 world filtering { export oarlock:plugin/predicate@0.1.1; }",
        world: "oarlock:sdk-predicate/filtering",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_predicate",
    });
}

pub mod mapper {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package oarlock:sdk; world mapping { export oarlock:plugin/mapper@0.1.1; }",
        world: "oarlock:sdk/mapping",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_mapper",
    });
}

pub mod webhooks {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package oarlock:sdk-webhooks;
                 world hooking {
                     export oarlock:plugin/admission@0.1.1;
                     export oarlock:plugin/converter@0.1.1;
                 }",
        world: "oarlock:sdk-webhooks/hooking",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_webhooks",
    });
}

#[cfg(feature = "crd")]
pub mod definitions {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package oarlock:sdk-crds;
                 world defining { export oarlock:plugin/definitions@0.1.1; }",
        world: "oarlock:sdk-crds/defining",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_definitions",
    });
}

pub mod renderer {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package oarlock:sdk-renderer;
                 world rendering { export oarlock:plugin/formatter@0.1.1; }",
        world: "oarlock:sdk-renderer/rendering",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_renderer",
    });
}
