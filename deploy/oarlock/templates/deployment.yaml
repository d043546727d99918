{{- $name := include "oarlock.name" . -}}
{{- $image := merge (deepCopy .Values.image) (dict "tag" .Chart.AppVersion) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ toJson $name }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ include "oarlock.labels" . }}
spec:
  replicas: {{ toJson .Values.replicas }}
  selector:
    matchLabels: {{ include "oarlock.selectorLabels" . }}
  template:
    metadata:
      labels: {{ merge (include "oarlock.labels" . | fromJson) (.Values.podLabels | default dict) | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ toJson $name }}
      enableServiceLinks: false
      securityContext:
        {{- if .Values.cacheVolume }}
        # Only on the first mount: it makes files writable by the group, and the host refuses such a cache.
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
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
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ include "oarlock.resources" . }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /cache}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # The host keeps the cache under 1.5Gi.
        - {{ merge (dict "name" "cache") (.Values.cacheVolume | default (dict "emptyDir" (dict "sizeLimit" "2Gi"))) | toJson }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
