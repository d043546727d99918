apiVersion: v2
name: oarlock
description: Runs Kubernetes controllers as WebAssembly plugins
type: application
version: 0.2.0
appVersion: "0.2.0"
# Each holds only a plugin's CRDs, so that they come with its switch and stay out of the ordinary rendering.
dependencies:
  - {name: etcd-cluster, version: 0.0.0, condition: plugins.etcd-cluster.enabled}
  - {name: pod-secret, version: 0.0.0, condition: plugins.pod-secret.enabled}
  - {name: worker-bootstrap, version: 0.0.0, condition: plugins.worker-bootstrap.enabled}
