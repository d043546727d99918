//! The two kinds of component.

/// A world of the WIT package. It decides what a component exports, and what it may import.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum World {
    Controller,
    Renderer,
}
