---
# An admission hook sees every object that it is asked about, and who writes it, and can block those writes.
# A mutating hook writes with the rights of whoever makes the request, so the host's own roles do not limit it.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: require-labels
spec:
  module:
    file: require-labels.wasm
  config:
    defaults:
      tier: standard
    required:
    - team
    resources:
    - configmaps
  grants:
    admission:
    - apiGroups:
      - ""
      resources:
      - configmaps
      operations:
      - create
      - update
      mutating: true
      failurePolicy: Fail
      timeoutSeconds: 10
    - apiGroups:
      - ""
      resources:
      - configmaps
      operations:
      - create
      - update
      failurePolicy: Fail
      timeoutSeconds: 10
