---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: ignition
spec:
  module:
    file: ignition.wasm
  config: {}
  grants: {}
