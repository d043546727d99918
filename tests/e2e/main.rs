//! Black-box tests: they run what `make build` left in `dist/` against a real API server.

mod support;
