apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: "my-plugin"
spec:
  module:
    file: my-plugin.wasm
  config:
    renderer: "THE_RENDERER"
  limits:
    cpuTime: 30s
  grants:
    kube:
    - apiGroups: [""]
      resources: [configmaps, secrets]
      verbs: [get, list, watch]
    - apiGroups: [""]
      resources: [secrets]
      verbs: [create]
      owned: true
    # For an owner reference that blocks its owner's deletion.
    - apiGroups: [""]
      resources: [configmaps/finalizers]
      verbs: [update]
    render:
    - renderers: ["THE_RENDERER"]
---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: "THE_RENDERER"
spec:
  module:
    file: ../THE_RENDERER.wasm
  config:
    folder: /etc/machine
