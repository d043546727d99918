---
# An admission hook sees every object that it is asked about, and who writes it, and can block those writes.
# A mutating hook writes with the rights of whoever makes the request, so the host's own roles do not limit it.
# A plugin that converts boats.marina.example.com sees and can rewrite every such object, in all namespaces. While no host answers, they are served only in their stored version.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: marina
spec:
  module:
    file: marina.wasm
  config:
    berths:
    - metres: 6
      name: jetty
    - metres: 15
      name: quay
  grants:
    kube:
    - apiGroups:
      - marina.example.com
      resources:
      - boats
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - marina.example.com
      resources:
      - boats/status
      verbs:
      - patch
    admission:
    - apiGroups:
      - marina.example.com
      resources:
      - boats
      operations:
      - create
      mutating: true
      failurePolicy: Fail
      timeoutSeconds: 10
    - apiGroups:
      - marina.example.com
      resources:
      - boats
      operations:
      - create
      - update
      failurePolicy: Fail
      timeoutSeconds: 10
    conversion:
    - crds:
      - boats.marina.example.com
