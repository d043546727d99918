# The scope of other projects' kinds, for `oarlock rbac`. These are not CRDs to install.
---
kind: CustomResourceDefinition
spec: {group: cluster.x-k8s.io, names: {plural: clusters}, scope: Namespaced}
---
kind: CustomResourceDefinition
spec: {group: cluster.x-k8s.io, names: {plural: machines}, scope: Namespaced}
