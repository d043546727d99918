# The scope of other projects' kinds, for `oarlock rbac`. These are not CRDs to install.
---
kind: CustomResourceDefinition
spec: {group: operator.open-cluster-management.io, names: {plural: klusterlets}, scope: Cluster}
