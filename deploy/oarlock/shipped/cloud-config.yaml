---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: cloud-config
spec:
  module:
    file: cloud-config.wasm
  config: {}
  grants: {}
