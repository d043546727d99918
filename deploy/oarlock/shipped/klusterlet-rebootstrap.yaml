---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: klusterlet-rebootstrap
spec:
  module:
    file: klusterlet-rebootstrap.wasm
  config: {}
  grants:
    kube:
    - apiGroups:
      - operator.open-cluster-management.io
      resources:
      - klusterlets
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      - list
      - watch
      names:
      - bootstrap-hub-kubeconfig
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      - list
      - watch
      names:
      - hub-kubeconfig-secret
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - get
      - list
      - watch
      names:
      - "*-agent"
    - apiGroups:
      - operator.open-cluster-management.io
      resources:
      - klusterlets/status
      verbs:
      - patch
      names:
      - "{name}"
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      names:
      - bootstrap-hub-kubeconfig
      - hub-kubeconfig-secret
      reveal:
      - kubeconfig
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - delete
      names:
      - hub-kubeconfig-secret
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - list
      selector: pod-template-hash
    - apiGroups:
      - ""
      resources:
      - configmaps
      verbs:
      - get
      - create
      - patch
      names:
      - "{name}-rebootstrap"
    - apiGroups:
      - events.k8s.io
      resources:
      - events
      verbs:
      - create
    - apiGroups:
      - apps
      resources:
      - deployments/scale
      verbs:
      - patch
      names:
      - "{name}-agent"
      - "{name}-registration-agent"
      - "{name}-work-agent"
