apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: "my-plugin"
spec:
  module:
    file: my-plugin.wasm
  config:
    suffix: "!"
  limits:
    cpuTime: 30s
  grants:
    kube:
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get, list, watch]
    # In RBAC, `patch` also changes finalizers.
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [create, patch, finalize]
      finalizers: ["*"]
      owned: true
    # For an owner reference that blocks its owner's deletion.
    - apiGroups: [""]
      resources: [configmaps/finalizers]
      verbs: [update]
