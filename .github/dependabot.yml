# Wasmtime is the sandbox, so its fixes must not wait for someone to look.
version: 2
updates:
  - package-ecosystem: cargo
    directory: /
    schedule:
      interval: daily
    allow:
      - dependency-name: "wasmtime*"
    # Its crates work only with their own version.
    groups:
      wasmtime:
        patterns: ["wasmtime*"]
