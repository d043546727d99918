apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata: {name: tested}
spec:
  module: {file: tested.wasm}
  serviceAccount: {namespace: elsewhere, name: tested}
  namespaces: [team]
  limits: {cpuTime: 60s, timeout: 120s}
  config:
    description:
      name: probe
      version: "1"
      primary: {apiVersion: v1, plural: serviceaccounts}
      needs: &rules
        kube:
        - {apiGroups: [""], resources: [serviceaccounts, configmaps], verbs: [get, list, watch, create, patch]}
        - {apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch]}
        - {apiGroups: [example.com], resources: [widgets/finalizers], verbs: [update]}
        - {apiGroups: [example.com], resources: [widgets/status], verbs: [get]}
        - {apiGroups: [""], resources: [events], verbs: [create]}
  grants: *rules
