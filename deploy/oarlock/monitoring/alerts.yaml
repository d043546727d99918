# Prometheus rules. docs/alerts.md says what to do about each.
#
# The chart replaces every matcher of the job with those of its installation. Other programs export the metrics whose
# names lack `oarlock_` too, so each use of one is joined with oarlock_build_info.
#
# A TenantPlugin's `controller` label has a dot. Its faults are its tenant's to mend, so its series are left out.
groups:
  - name: oarlock-hosts
    rules:
      - alert: OarlockDown
        expr: absent(oarlock_build_info{job="oarlock"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Oarlock host answers Prometheus
          description: >-
            Either no host runs, and no plugin with it, or Prometheus cannot reach them. If the pods are not ready, read
            their Events and logs. If they are, look at Prometheus's targets and at network policies.

      - alert: OarlockNoLeader
        expr: |
          max by (namespace, job, name) (
            leader_election_master_status{job="oarlock"}
            and on (job, instance) oarlock_build_info{job="oarlock"}
          ) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Oarlock host holds the Lease {{ $labels.name }}
          description: >-
            No controller runs, unless the leader is a host that Prometheus cannot reach. See who holds the Lease with
            `kubectl get lease {{ $labels.name }}`, and read in the hosts' logs why they cannot take it.

      - alert: OarlockHostRestarting
        expr: |
          changes(process_start_time_seconds{job="oarlock"}[30m]) > 2
          and on (job, instance) last_over_time(oarlock_build_info{job="oarlock"}[30m])
        labels: {severity: warning}
        annotations:
          summary: The Oarlock host {{ $labels.instance }} keeps restarting
          description: >-
            It has restarted {{ $value }} times in 30 minutes. `kubectl describe pod` shows how it last ended. If it was
            OOMKilled, raise its memory limit. If it lost the Lease, look at the API server.

  - name: oarlock-plugins
    rules:
      - alert: OarlockPluginDown
        expr: |
          min by (namespace, job, controller) (oarlock_condition{job="oarlock", controller!~".*[.].*", type="Serving"}) == 0
          unless on (namespace, job, controller) oarlock_suspended{job="oarlock", controller!~".*[.].*"} == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No revision of the plugin {{ $labels.controller }} runs
          description: >-
            Its work is not being done. `oarlock status {{ $labels.controller }}` gives the cause and the fix. Most often
            a CRD, a role, a grant or the module is missing.

      - alert: OarlockPluginNotReady
        expr: |
          min by (namespace, job, controller) (oarlock_condition{job="oarlock", controller!~".*[.].*", type="Ready"}) == 0
          unless on (namespace, job, controller) oarlock_condition{job="oarlock", controller!~".*[.].*", type="Serving"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.controller }} does not run as its spec asks
          description: >-
            An older revision runs in place of the spec's, or a watch is down. `oarlock status {{ $labels.controller }}`
            says which. Mend the spec, or go back with `oarlock rollout undo {{ $labels.controller }}`.

      - alert: OarlockRolloutStalled
        expr: |
          max by (namespace, job, controller) (oarlock_condition{job="oarlock", controller!~".*[.].*", type="Stalled"}) == 1
          unless on (namespace, job, controller) oarlock_condition{job="oarlock", controller!~".*[.].*", type="Ready"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The rollout of the plugin {{ $labels.controller }} needs a person
          description: >-
            The new revision is held, or has yet to succeed on any object. Read `oarlock status {{ $labels.controller }}`,
            then end the trial with `oarlock rollout promote` or `oarlock rollout undo`.

      - alert: OarlockNamespacesUnserved
        expr: |
          max by (namespace, job, controller) (
            oarlock_condition{job="oarlock", controller!~".*[.].*", type="Degraded"}
          ) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.controller }} does not serve some of its namespaces
          description: >-
            `oarlock status {{ $labels.controller }}` names them, each with its cause. Give the plugin its roles there, or
            take the namespace out of the Plugin's spec.

      - alert: OarlockObjectsFailing
        expr: |
          max by (namespace, job, controller) (oarlock_failing_objects{job="oarlock", controller!~".*[.].*"}) > 0
          unless on (namespace, job, controller) oarlock_suspended{job="oarlock", controller!~".*[.].*"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.controller }} fails on some objects
          description: >-
            Objects that failed their latest reconcile: {{ $value }}. `oarlock status {{ $labels.controller }}` shows the
            errors. To replay one, set the Plugin's spec.record and run `oarlock recordings {{ $labels.controller }}`.

      - alert: OarlockObjectsThrottled
        expr: max by (namespace, job, controller) (oarlock_throttled_objects{job="oarlock", controller!~".*[.].*"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.controller }} keeps rewriting some objects
          description: >-
            Objects that the host slows down: {{ $value }}. `oarlock status {{ $labels.controller }}` names them, and any
            rival manager. Leave each field to one controller.

      - alert: OarlockReconcilesSlow
        expr: |
          max by (namespace, job, controller) (
            max_over_time(workqueue_longest_running_processor_seconds{job="oarlock", controller!~".*[.].*"}[5m])
            and on (job, instance) oarlock_build_info{job="oarlock"}
          ) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Reconciles of the plugin {{ $labels.controller }} take over 30 seconds
          description: >-
            `oarlock status {{ $labels.controller }}` shows those in flight, and the host call that each waits in. Look at
            the server behind that call.

      - alert: OarlockQueueBacklog
        expr: |
          max by (namespace, job, controller) (
            workqueue_depth{job="oarlock", controller!~".*[.].*"}
            and on (job, instance) oarlock_build_info{job="oarlock"}
          ) > 100
          unless on (namespace, job, controller) oarlock_condition{job="oarlock", controller!~".*[.].*", type="Serving"} == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.controller }} does not keep up
          description: >-
            {{ $value }} objects wait for their turn. If all its workers are busy, raise the Plugin's limits.concurrency.
            If it writes at its limit, raise limits.writesPerSecond.

      - alert: OarlockMetricsDropped
        expr: |
          sum by (namespace, job, controller) (
            increase(oarlock_metrics_dropped_total{job="oarlock", controller!~".*[.].*"}[15m])
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some metrics of the plugin {{ $labels.controller }} are dropped
          description: >-
            Alerts on them cannot fire. The host's log has the cause, in the line "metric dropped". If the plugin has too
            many objects, divide its namespaces between two Plugins.

  - name: oarlock-webhooks
    rules:
      - alert: OarlockWebhookFailing
        expr: |
          sum by (namespace, job, controller, webhook) (
            increase(oarlock_webhook_failures_total{job="oarlock", controller!~".*[.].*"}[5m])
          ) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The webhook {{ $labels.webhook }} keeps failing
          description: >-
            Requests to the API server fail with it, or pass unchecked. The hosts' logs have the cause. Go back with
            `oarlock rollout undo {{ $labels.controller }}`, or switch admission hooks off with the Plugin's spec.suspend.

      - alert: OarlockWebhookCertificateExpiring
        expr: min by (namespace, job) (oarlock_webhook_certificate_expiry_timestamp_seconds{job="oarlock"} > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of Oarlock's webhooks expires within a week
          description: >-
            Then every webhook fails. If you gave the host a Secret, renew that. Otherwise the leader's log says why it
            cannot replace its CA.

  - name: oarlock-etcd-clusters
    rules:
      - alert: OarlockEtcdUnavailable
        expr: |
          max by (namespace, job, object_namespace, object_name) (oarlock_plugin_etcd_cluster_available{job="oarlock"}) == 0
          unless on (namespace, job, object_namespace, object_name) (
            oarlock_plugin_etcd_cluster_creating{job="oarlock"}
            + oarlock_plugin_etcd_cluster_unreachable{job="oarlock"} > 0
            or oarlock_plugin_etcd_cluster_alarm{job="oarlock"} == 1
          )
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No member of the EtcdCluster {{ $labels.object_namespace }}/{{ $labels.object_name }} serves
          description: >-
            Its condition Available says whether enough voters have their data. If so, get their pods running. If not,
            make an EtcdRestore.

      - alert: OarlockEtcdAlarm
        expr: max by (namespace, job, object_namespace, object_name, alarm) (oarlock_plugin_etcd_cluster_alarm{job="oarlock"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The EtcdCluster {{ $labels.object_namespace }}/{{ $labels.object_name }} has the alarm {{ $labels.alarm }}
          description: >-
            etcd refuses writes, and the controller has not been able to end that. The cluster's condition Alarm says
            what to do.

      - alert: OarlockEtcdUnreachable
        expr: max by (namespace, job, object_namespace, object_name) (oarlock_plugin_etcd_cluster_unreachable{job="oarlock"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The controller cannot reach the EtcdCluster {{ $labels.object_namespace }}/{{ $labels.object_name }}
          description: >-
            Its pods are ready, so clients may be served, but nothing is repaired. Check network policies, the
            controller's certificate and etcd's authentication.

      - alert: OarlockEtcdMembersMissing
        expr: |
          max by (namespace, job, object_namespace, object_name) (
            oarlock_plugin_etcd_cluster_members_wanted{job="oarlock"}
            - oarlock_plugin_etcd_cluster_members_ready{job="oarlock"}
            unless oarlock_plugin_etcd_cluster_paused{job="oarlock"} == 1
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The EtcdCluster {{ $labels.object_namespace }}/{{ $labels.object_name }} has too few ready members
          description: >-
            Members that are missing: {{ $value }}. Its conditions name their problem. Look for pods that cannot be
            scheduled, claims that are not bound, and images that cannot be pulled.

      - alert: OarlockEtcdStalled
        expr: |
          max by (namespace, job, object_namespace, object_name) (oarlock_plugin_etcd_cluster_stalled{job="oarlock"}) == 1
          unless on (namespace, job, object_namespace, object_name) oarlock_plugin_etcd_cluster_alarm{job="oarlock"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The EtcdCluster {{ $labels.object_namespace }}/{{ $labels.object_name }} needs a person
          description: >-
            Its condition Stalled gives the cause and the fix, such as a faulty spec, a refused version or a missing
            StorageClass.

      - alert: OarlockEtcdBackupOverdue
        expr: max by (namespace, job, object_namespace, object_name) (oarlock_plugin_etcd_backup_overdue{job="oarlock"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The EtcdBackup {{ $labels.object_namespace }}/{{ $labels.object_name }} is overdue
          description: >-
            A backup was due, and none has been read back and checked since. Its status.Reason says why.

      - alert: OarlockEtcdBackupFailing
        expr: |
          max by (namespace, job, object_namespace, object_name) (oarlock_plugin_etcd_backup_failing{job="oarlock"}) == 1
          unless on (namespace, job, object_namespace, object_name) oarlock_plugin_etcd_backup_overdue{job="oarlock"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The EtcdBackup {{ $labels.object_namespace }}/{{ $labels.object_name }} keeps failing
          description: >-
            Its attempts fail, or it cannot delete old backups. Its conditions say why.

      - alert: OarlockEtcdCertificateExpiring
        expr: |
          max by (namespace, job, object_namespace, object_name) (
            oarlock_plugin_etcd_cluster_certificate_expiring{job="oarlock"}
          ) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A certificate of the EtcdCluster {{ $labels.object_namespace }}/{{ $labels.object_name }} ends soon
          description: >-
            Its condition CertificateExpiring names the Secret and the day. Replace the certificate before then.
