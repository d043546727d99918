//! Tools for those who write plugins.

pub mod control_plane;
