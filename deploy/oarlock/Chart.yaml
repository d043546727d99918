apiVersion: v2
name: oarlock
description: Runs Kubernetes controllers as WebAssembly plugins
type: application
version: 0.1.0
appVersion: "0.1.0"
