//! What passes between a controller, the host and a renderer.

use crate::is_default;
use crate::secrets::{Fill, Handle};

string_enum! {
    /// Why a renderer gave no output.
    pub enum ErrorCode {
        /// The input has a wrong or missing value.
        InvalidInput = "InvalidInput",
        /// The input asks for something that the format cannot express.
        Unsupported = "Unsupported",
        /// The renderer or its configuration is at fault.
        Internal = "Internal",
    }
}

sent_by_plugin! {
    /// Options of `render`.
    #[derive(Default)]
    pub struct RenderOptions {
        /// Values that the host puts into the input. Each place must exist.
        #[serde(default, skip_serializing_if = "is_default")]
        pub fill: Vec<Fill>,
    }

    /// The reply of a renderer's `describe`.
    pub struct RendererDescription {
        /// The renderer's name, which `oarlock inspect` suggests as the Plugin's name.
        pub name: String,
        /// Its version, for people.
        pub version: String,
        /// The format of its output, such as `cloud-config`.
        pub format: String,
    }

    /// The error of a renderer's `render`.
    pub struct RenderError {
        /// The kind of fault.
        pub code: ErrorCode,
        /// A JSON pointer to the part of the input that is at fault.
        #[serde(default, skip_serializing_if = "is_default")]
        pub path: String,
        /// The cause, for a person. It may quote the input, so it is shown only offline.
        #[serde(default, skip_serializing_if = "is_default")]
        pub message: String,
    }
}

sent_by_host! {
    /// The reply of `render`.
    pub struct Rendered {
        /// The format that the renderer names.
        pub format: String,
        /// The output.
        pub data: Handle,
    }
}
