# docs/installing.md describes every value.

image:
  # No image is published. This name works once you have built it and loaded it onto the nodes.
  repository: localhost/oarlock
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each also takes config, grants, limits, namespaces, namespaceSelector, rollout, suspend, labels, publicKeys, signature and roles.
plugins:
  configmap-publisher: {enabled: false}
  etcd-cluster: {enabled: false}
  etcdadm-bootstrap: {enabled: false}
  k3k-etcd-member: {enabled: false}
  klusterlet-rebootstrap: {enabled: false}
  pod-secret: {enabled: false}
  # Renderers. A controller brings those that it uses by default.
  bottlerocket: {enabled: false}
  cloud-config: {enabled: false}
  ignition: {enabled: false}
  template: {enabled: false}

replicas: 2
selector: ""
requireSignatures: false
log:
  level: info
  format: json

guestMemory: 2Gi
# limits.memory is guestMemory plus 5Gi, unless you set it.
resources:
  requests: {cpu: 100m, memory: 256Mi}

# The source of a volume for the cache, such as {persistentVolumeClaim: {claimName: oarlock}}.
cacheVolume: {}

metrics:
  service: true
  serviceMonitor: false
  labels: {}

flowSchema: true
podDisruptionBudget: true
# Longer than the host's --drain-timeout, which is 25s.
terminationGracePeriodSeconds: 35
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
