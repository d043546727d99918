"""Turns wit/schemas into types for the Python and TypeScript SDKs. Run it with scripts/sdk-types."""
