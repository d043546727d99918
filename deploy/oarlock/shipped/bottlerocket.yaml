---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: bottlerocket
spec:
  module:
    file: bottlerocket.wasm
  config: {}
  grants: {}
