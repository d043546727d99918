# docs/chart.md describes every value.
# As a subchart it also takes `enabled`, for the parent's condition.

nameOverride: ""
fullnameOverride: ""

image:
  # A name under localhost works once you have built the image and loaded it onto the nodes.
  repository: localhost/oarlock
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each also takes any field of a Plugin's spec, and labels, annotations and roles.
# For its module, it takes publicKeys, identities, trustedRoot, signature and bundle.
# A controller acts as an account of its own, unless serviceAccount is false or names another.
plugins:
  configmap-publisher: {enabled: false}
  reloader: {enabled: false}
  etcd-cluster: {enabled: false}
  etcdadm-bootstrap: {enabled: false}
  k3k-etcd-member: {enabled: false}
  klusterlet-rebootstrap: {enabled: false}
  node-drainer: {enabled: false}
  pod-secret: {enabled: false}
  require-labels: {enabled: false}
  worker-bootstrap: {enabled: false}
  # Renderers. A controller brings those that it uses by default.
  bottlerocket: {enabled: false}
  cloud-config: {enabled: false}
  ignition: {enabled: false}
  template: {enabled: false}

# TenantPlugins, which run only in the namespaces that a TenantPolicy selects.
tenants:
  enabled: true
  # Lets the host write any webhook configuration, which tenants' admission hooks need.
  webhooks: false
  # The specs of TenantPolicies, by name.
  policies: {}

replicas: 2
selector: ""
requireSignatures: false
log:
  level: info
  format: json

guestMemory: 2Gi
# limits.memory is guestMemory plus 8Gi, unless you set it.
resources:
  requests: {cpu: 100m, memory: 256Mi}

# The source of a volume for the cache, such as {persistentVolumeClaim: {claimName: oarlock}}.
cacheVolume: {}

# A Service through which the API server reaches plugins' admission hooks and conversions.
webhooks:
  enabled: true
  # A Secret with tls.crt, tls.key and optionally ca.crt. Without one, the host keeps a CA of its own.
  secret: ""

metrics:
  service: true
  serviceMonitor: false
  labels: {}

# A PrometheusRule with monitoring/alerts.yaml.
alerts:
  enabled: false
  # The labels of this installation's series. By default, the job and namespace that the ServiceMonitor gives them.
  selector: {}
  labels: {}
  without: []

# A ConfigMap with monitoring/dashboard.json, for Grafana's sidecar.
dashboard:
  enabled: false
  namespace: ""
  labels: {} # {grafana_dashboard: "1"}
  annotations: {}

serviceAccount:
  create: true
  name: "" # the installation's name
  annotations: {}

# Each key replaces one of the defaults, which pass restricted Pod Security and name no user.
podSecurityContext: {}
securityContext: {}

networkPolicy:
  enabled: true
  # The peers that may read /metrics. With none: the release's namespace, `monitoring`, OpenShift's two for monitoring, and
  # those with the label `metrics: enabled`.
  metricsFrom: []
  # The peers that may call webhooks, which must cover the API server. With none, anyone may.
  webhooksFrom: []
  # With any rule, only these and DNS get out. One must allow the API server.
  egress: []

flowSchema: true
podDisruptionBudget: true
# Longer than the host's --webhook-drain-delay and --drain-timeout together, which are 5s and 25s.
terminationGracePeriodSeconds: 35
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

extraArgs: []
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []
