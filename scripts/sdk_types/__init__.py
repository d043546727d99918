"""Turns wit/schemas into types for the Go, Python and TypeScript SDKs. Run it with scripts/sdk-types."""
