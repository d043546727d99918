{{- if not (ternary .Values.enabled true (hasKey .Values "enabled")) -}}
  {{- fail (printf "enabled is false, but nothing heeds it: give the parent chart's dependency `condition: %s.enabled`" .Chart.Name) -}}
{{- end -}}
{{- $name := include "oarlock.name" . -}}
{{- $image := merge (deepCopy .Values.image) (dict "tag" .Chart.AppVersion) -}}
{{- $webhooks := include "oarlock.webhooks" . | fromJson -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ toJson $name }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ include "oarlock.labels" . }}
spec:
  replicas: {{ toJson .Values.replicas }}
  # Writes may depend on the webhooks, so an old pod goes only once a new one is ready.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ include "oarlock.selectorLabels" . }}
  template:
    metadata:
      # By oarlock.dev/accounts, an upgrade tells that the running hosts can act as plugins' accounts.
      labels: {{ merge (dict "oarlock.dev/accounts" "true") (include "oarlock.labels" . | fromJson) (.Values.podLabels | default dict) | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "oarlock.serviceAccountName" . | toJson }}
      # An account of the user's own may have this off.
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext: {{ include "oarlock.podSecurityContext" . }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "oarlock.selectorLabels" . }}
          matchLabelKeys: [pod-template-hash]
      terminationGracePeriodSeconds: {{ toJson .Values.terminationGracePeriodSeconds }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: oarlock
          image: {{ include "oarlock.image" $image | toJson }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --plugin-dir=/plugins
            - --cache-dir=/cache/oarlock
            - --leader-elect
            - --leader-election-id={{ $name }}
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --guest-memory={{ .Values.guestMemory }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- with $webhooks.service }}
            - --webhook-bind-address=:9443
            - --webhook-service={{ . }}
            {{- end }}
            {{- with $webhooks.secret }}
            - --webhook-secret={{ . }}
            {{- end }}
            {{- if include "oarlock.hasTenants" . }}
            - --tenants
            {{- end }}
            {{- with .Values.selector }}
            - {{ printf "--selector=%s" . | toJson }}
            {{- end }}
            {{- if .Values.requireSignatures }}
            - --require-signatures
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
          {{- with .Values.extraEnvFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
            {{- if $webhooks }}
            - {name: webhooks, containerPort: 9443}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          # The Service sends webhook requests to every pod that counts as ready.
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            failureThreshold: 2
            timeoutSeconds: 5
          resources: {{ include "oarlock.resources" . }}
          securityContext: {{ include "oarlock.securityContext" . }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /cache}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # The host keeps modules and their code under 4Gi, and recordings under 256Mi.
        - {{ merge (dict "name" "cache") (.Values.cacheVolume | default (dict "emptyDir" (dict "sizeLimit" "5Gi"))) | toJson }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
