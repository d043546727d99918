# What chart/alerts.rs gives to `promtool test rules`.
#
# Series are listed by the instance that exports them, in the job and namespace `oarlock` unless `targets` says otherwise.
# A number holds for the whole hour; text is promtool's notation, with a value for each minute.

targets:
  edge: {job: edge-oarlock, namespace: oarlock}
  namesake: {job: oarlock, namespace: elsewhere}

# Each case starts from this, in which nothing may fire.
base:
  leader:
    oarlock_build_info{version="1"}: 1
    leader_election_master_status{name="oarlock"}: 1
    process_start_time_seconds{}: 100
    oarlock_condition{controller="a",type="Ready"}: 1
    oarlock_condition{controller="a",type="Serving"}: 1
    oarlock_condition{controller="a",type="Stalled"}: 0
    oarlock_condition{controller="a",type="Degraded"}: 0
    oarlock_condition{controller="renderer",type="Ready"}: 1
    oarlock_condition{controller="renderer",type="Serving"}: 1
    oarlock_suspended{controller="a"}: 0
    oarlock_failing_objects{controller="a"}: 0
    oarlock_throttled_objects{controller="a"}: 0
    oarlock_metrics_dropped_total{controller="a"}: 7
    oarlock_webhook_failures_total{controller="a",webhook="/validate/a/check"}: 7
    oarlock_webhook_certificate_expiry_timestamp_seconds{}: 31536000
    workqueue_depth{controller="a",name="a"}: 100
    workqueue_longest_running_processor_seconds{controller="a",name="a"}: 30
    oarlock_plugin_etcd_cluster_available{object_namespace="shop",object_name="db"}: 1
    oarlock_plugin_etcd_cluster_creating{object_namespace="shop",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_unreachable{object_namespace="shop",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_paused{object_namespace="shop",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_stalled{object_namespace="shop",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_members_ready{object_namespace="shop",object_name="db"}: 3
    oarlock_plugin_etcd_cluster_members_wanted{object_namespace="shop",object_name="db"}: 3
    oarlock_plugin_etcd_cluster_alarm{object_namespace="shop",object_name="db",alarm="NOSPACE"}: 0
    oarlock_plugin_etcd_cluster_alarm{object_namespace="shop",object_name="db",alarm="CORRUPT"}: 0
    # A cluster of the same name must excuse nothing.
    oarlock_plugin_etcd_cluster_available{object_namespace="lab",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_creating{object_namespace="lab",object_name="db"}: 1
    oarlock_plugin_etcd_cluster_unreachable{object_namespace="lab",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_paused{object_namespace="lab",object_name="db"}: 1
    oarlock_plugin_etcd_cluster_members_ready{object_namespace="lab",object_name="db"}: 0
    oarlock_plugin_etcd_cluster_members_wanted{object_namespace="lab",object_name="db"}: 3
  standby:
    oarlock_build_info{version="1"}: 1
    leader_election_master_status{name="oarlock"}: 0
    process_start_time_seconds{}: 100
    oarlock_condition{controller="renderer",type="Ready"}: 1
    oarlock_condition{controller="renderer",type="Serving"}: 1
  # A controller-runtime operator in trouble, which even shares the job.
  operator:
    leader_election_master_status{name="oarlock"}: 1
    leader_election_master_status{name="operator"}: 0
    process_start_time_seconds{}: 100+60x60
    workqueue_depth{controller="a",name="a"}: 9000
    workqueue_longest_running_processor_seconds{controller="a",name="a"}: 9000
  # Other installations, which have rules of their own.
  edge:
    oarlock_build_info{version="1"}: 1
    leader_election_master_status{name="edge-oarlock"}: 0
    oarlock_condition{controller="renderer",type="Serving"}: 0
    oarlock_failing_objects{controller="b"}: 5
  namesake:
    oarlock_build_info{version="1"}: 1
    leader_election_master_status{name="oarlock"}: 1
    oarlock_suspended{controller="a"}: 1

# `fires` lists all that fires: from which minute, until which if not the end, and with which labels besides the job's.
cases:
  - name: all is well
  - name: no host answers
    without: [leader, standby]
    fires: [{alert: OarlockDown, from: 5}]
  - name: only the standby is gone
    without: [standby]
  - name: only the standby is left, and it does not take over
    without: [leader]
    fires: [{alert: OarlockNoLeader, from: 5, labels: {name: oarlock}}]
  - name: the standby takes over
    series:
      leader:
        leader_election_master_status{name="oarlock"}: 1+0x9 0+0x50
        oarlock_condition{controller="a",type="Ready"}: 1+0x9 stale
        oarlock_condition{controller="a",type="Serving"}: 1+0x9 stale
      standby:
        leader_election_master_status{name="oarlock"}: 0+0x11 1+0x50
        oarlock_condition{controller="a",type="Ready"}: _x12 0 0 1+0x50
        oarlock_condition{controller="a",type="Serving"}: _x12 0 0 1+0x50
  - name: a host restarts three times
    series:
      standby:
        process_start_time_seconds{}: 1+0x9 2+0x4 3+0x4 4+0x50
    fires: [{alert: OarlockHostRestarting, from: 20, until: 38, labels: {instance: standby}}]
  - name: a host restarts twice
    series:
      standby:
        process_start_time_seconds{}: 1+0x9 2+0x4 3+0x50

  - name: a plugin is down, which is said once
    series:
      leader:
        oarlock_condition{controller="a",type="Ready"}: 0
        oarlock_condition{controller="a",type="Serving"}: 0
        oarlock_condition{controller="a",type="Stalled"}: 1
        workqueue_depth{controller="a",name="a"}: 500
    fires: [{alert: OarlockPluginDown, from: 10, labels: {controller: a}}]
  - name: a renderer is down on one replica
    series:
      standby:
        oarlock_condition{controller="renderer",type="Ready"}: 0
        oarlock_condition{controller="renderer",type="Serving"}: 0
    fires: [{alert: OarlockPluginDown, from: 10, labels: {controller: renderer}}]
  - name: a plugin is suspended
    series:
      leader:
        oarlock_suspended{controller="a"}: 1
        oarlock_condition{controller="a",type="Serving"}: 0
        oarlock_failing_objects{controller="a"}: 2
        workqueue_depth{controller="a",name="a"}: 500
  - name: a revision was rolled back
    series:
      leader:
        oarlock_condition{controller="a",type="Ready"}: 0
        oarlock_condition{controller="a",type="Stalled"}: 1
    fires: [{alert: OarlockPluginNotReady, from: 15, labels: {controller: a}}]
  - name: a trial is held
    series:
      leader:
        oarlock_condition{controller="a",type="Stalled"}: 1
    fires: [{alert: OarlockRolloutStalled, from: 15, labels: {controller: a}}]
  - name: a namespace is not served
    series:
      leader:
        oarlock_condition{controller="a",type="Degraded"}: 1
    fires: [{alert: OarlockNamespacesUnserved, from: 15, labels: {controller: a}}]
  - name: an object fails
    series:
      leader:
        oarlock_failing_objects{controller="a"}: 1
    fires: [{alert: OarlockObjectsFailing, from: 15, labels: {controller: a}}]
  - name: an object is throttled
    series:
      leader:
        oarlock_throttled_objects{controller="a"}: 1
    fires: [{alert: OarlockObjectsThrottled, from: 15, labels: {controller: a}}]
  - name: reconciles hang until they time out, again and again
    series:
      leader:
        workqueue_longest_running_processor_seconds{controller="a",name="a"}: >-
          55 0 0 0 55 0 0 0 55 0 0 0 55 0 0 0 55 0 0 0 55 0+0x40
    fires: [{alert: OarlockReconcilesSlow, from: 15, until: 24, labels: {controller: a}}]
  - name: the queue stays long
    series:
      leader:
        workqueue_depth{controller="a",name="a"}: 101
    fires: [{alert: OarlockQueueBacklog, from: 30, labels: {controller: a}}]
  - name: a long queue drains
    series:
      leader:
        workqueue_depth{controller="a",name="a"}: 2000-100x20 0+0x40
  - name: metrics are dropped
    series:
      leader:
        oarlock_metrics_dropped_total{controller="a"}: 0+9x60
    fires: [{alert: OarlockMetricsDropped, from: 6, labels: {controller: a}}]
  - name: a tenant's plugins are broken in every way
    series:
      leader:
        oarlock_condition{controller="a.team",type="Serving"}: 0
        oarlock_condition{controller="b.team",type="Ready"}: 0
        oarlock_condition{controller="c.team",type="Stalled"}: 1
        oarlock_condition{controller="c.team",type="Degraded"}: 1
        oarlock_failing_objects{controller="c.team"}: 1
        oarlock_throttled_objects{controller="c.team"}: 1
        oarlock_metrics_dropped_total{controller="c.team"}: 0+9x60
        oarlock_webhook_failures_total{controller="c.team",webhook="/validate/c.team/check"}: 0+9x60
        workqueue_depth{controller="c.team",name="c.team"}: 9000
        workqueue_longest_running_processor_seconds{controller="c.team",name="c.team"}: 9000

  - name: a webhook keeps failing on the standby
    series:
      standby:
        oarlock_webhook_failures_total{controller="a",webhook="/validate/a/check"}: 0+9x60
    fires: [{alert: OarlockWebhookFailing, from: 6, labels: {controller: a, webhook: /validate/a/check}}]
  - name: a webhook fails once
    series:
      leader:
        oarlock_webhook_failures_total{controller="a",webhook="/validate/a/check"}: 0+0x9 1+0x50
  - name: one replica's certificate has a week left after ten minutes
    series:
      standby:
        oarlock_webhook_certificate_expiry_timestamp_seconds{}: 605400
    fires: [{alert: OarlockWebhookCertificateExpiring, from: 26}]
  - name: a replica has needed no certificate yet
    series:
      standby:
        oarlock_webhook_certificate_expiry_timestamp_seconds{}: 0

  - name: an etcd cluster loses quorum
    series:
      leader:
        oarlock_plugin_etcd_cluster_available{object_namespace="shop",object_name="db"}: 0
    fires: [{alert: OarlockEtcdUnavailable, from: 3, labels: {object_namespace: shop, object_name: db}}]
  - name: an etcd cluster holds an election
    series:
      leader:
        oarlock_plugin_etcd_cluster_available{object_namespace="shop",object_name="db"}: 1 0 1+0x60
  - name: an etcd cluster is full, which is said once
    series:
      leader:
        oarlock_plugin_etcd_cluster_available{object_namespace="shop",object_name="db"}: 0
        oarlock_plugin_etcd_cluster_stalled{object_namespace="shop",object_name="db"}: 1
        oarlock_plugin_etcd_cluster_alarm{object_namespace="shop",object_name="db",alarm="NOSPACE"}: 1
    fires: [{alert: OarlockEtcdAlarm, from: 1, labels: {object_namespace: shop, object_name: db, alarm: NOSPACE}}]
  - name: only the controller cannot reach an etcd cluster
    series:
      leader:
        oarlock_plugin_etcd_cluster_available{object_namespace="shop",object_name="db"}: 0
        oarlock_plugin_etcd_cluster_unreachable{object_namespace="shop",object_name="db"}: 1
    fires: [{alert: OarlockEtcdUnreachable, from: 10, labels: {object_namespace: shop, object_name: db}}]
  - name: a new etcd cluster never starts
    series:
      leader:
        oarlock_plugin_etcd_cluster_paused{object_namespace="lab",object_name="db"}: 0
    fires: [{alert: OarlockEtcdMembersMissing, from: 15, labels: {object_namespace: lab, object_name: db}}]
  - name: an etcd cluster has a member too many
    series:
      leader:
        oarlock_plugin_etcd_cluster_members_ready{object_namespace="shop",object_name="db"}: 4
  - name: an etcd cluster's spec is faulty
    series:
      leader:
        oarlock_plugin_etcd_cluster_stalled{object_namespace="shop",object_name="db"}: 1
    fires: [{alert: OarlockEtcdStalled, from: 15, labels: {object_namespace: shop, object_name: db}}]

  - name: a backup that fails is a warning until it is overdue
    series:
      leader:
        oarlock_plugin_etcd_backup_failing{object_namespace="shop",object_name="db"}: 1
        oarlock_plugin_etcd_backup_overdue{object_namespace="shop",object_name="db"}: 0+0x29 1+0x30
    fires:
      - {alert: OarlockEtcdBackupFailing, from: 15, until: 29, labels: {object_namespace: shop, object_name: db}}
      - {alert: OarlockEtcdBackupOverdue, from: 35, labels: {object_namespace: shop, object_name: db}}

  - name: a certificate of an etcd cluster ends soon
    series:
      leader:
        oarlock_plugin_etcd_cluster_certificate_expiring{object_namespace="shop",object_name="db"}: 1
    fires: [{alert: OarlockEtcdCertificateExpiring, from: 15, labels: {object_namespace: shop, object_name: db}}]

# For the rules file as it is, which covers every namespace of its job.
plainCases:
  - name: all is well
  - name: a leader and a suspension in one namespace hide nothing in another
    series:
      leader:
        leader_election_master_status{name="oarlock"}: 0
        oarlock_condition{controller="a",type="Serving"}: 0
    fires:
      - {alert: OarlockNoLeader, from: 5, labels: {name: oarlock}}
      - {alert: OarlockPluginDown, from: 10, labels: {controller: a}}
