# The scope of other projects' kinds, for `oarlock rbac`. These are not CRDs to install.
---
kind: CustomResourceDefinition
spec: {group: k3k.io, names: {plural: clusters}, scope: Namespaced}
