apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdclusters.etcd.database.coreos.com
  # Deleting a CRD deletes every object of its kind, so no tool may prune it.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  names: {kind: EtcdCluster, listKind: EtcdClusterList, plural: etcdclusters, singular: etcdcluster, shortNames: [etcd]}
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}
      additionalPrinterColumns:
        - {name: Size, type: integer, jsonPath: .spec.size}
        - {name: Members, type: integer, jsonPath: .status.size}
        - {name: Version, type: string, jsonPath: .status.currentVersion}
        - {name: Storage, type: string, jsonPath: .status.storage}
        - {name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status'}
        - {name: Blocked, type: string, jsonPath: '.status.conditions[?(@.type=="Blocked")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: An etcd cluster. Faults in its spec are reported in status.
          type: object
          required: [spec]
          x-kubernetes-validations:
            # Field by field, so that an unknown one can be removed. Compared outside a list, the names cost too much.
            - rule: >-
                !has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase != 'Running' ||
                (self.spec.?TLS.generated.orValue(false) == oldSelf.spec.?TLS.generated.orValue(false) &&
                [self.spec.?TLS.static.operatorSecret.orValue(''),
                self.spec.?TLS.static.member.peerSecret.orValue(''),
                self.spec.?TLS.static.member.serverSecret.orValue('')] ==
                [oldSelf.spec.?TLS.static.operatorSecret.orValue(''),
                oldSelf.spec.?TLS.static.member.peerSecret.orValue(''),
                oldSelf.spec.?TLS.static.member.serverSecret.orValue('')])
              message: spec.TLS cannot change once the cluster has run. Change what its Secrets hold instead
          properties:
            spec:
              type: object
              # Here and below, so that the controller can report the fields that it does not know.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                size: {type: integer, description: "The number of members, from 1 to 7."}
                repository: {type: string, description: "The image, without its tag."}
                version:
                  type: string
                  description: >-
                    Such as 3.6.4 or 3.4.16-arm64. If unset, a new cluster gets the default and a running one keeps
                    its own.
                paused: {type: boolean, description: "While true, no member is changed or repaired."}
                deletionPolicy:
                  type: string
                  enum: [Retain, Delete]
                  description: Whether the claims and the generated CA outlive the cluster. Retain, if unset.
                podDisruptionBudget: {type: boolean, description: "There always is one, so false is not supported."}
                service:
                  type: object
                  description: The Service for clients.
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name: {type: string, description: "CLUSTER-client, if unset."}
                    annotations: {type: object, additionalProperties: {type: string}}
                restore:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  description: Seeds a new cluster from a snapshot. It is ignored once the cluster has run.
                  properties:
                    url: {type: string, description: An http or https URL.}
                    bumpRevision:
                      type: integer
                      description: Added to the snapshot's revision. All earlier revisions are marked as compacted.
                backup:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  description: >-
                    The spec of an EtcdBackup named CLUSTER-scheduled, without its source. It is daily, unless
                    backupPolicy says otherwise.
                TLS:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    generated: {type: boolean, description: Has the host make a CA and all certificates.}
                    caGeneration: {type: integer, description: Raise it to rotate the generated CA.}
                    caOverlapSeconds:
                      type: integer
                      description: How long each of a rotation's two waits for clients lasts. 30 days, if unset.
                    static:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        operatorSecret:
                          type: string
                          description: Has etcd-client.crt, etcd-client.key and etcd-client-ca.crt.
                        member:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            peerSecret: {type: string, description: "Has peer.crt, peer.key and peer-ca.crt."}
                            serverSecret: {type: string, description: "Has server.crt, server.key and server-ca.crt."}
                pod:
                  type: object
                  description: A change is rolled out, one member at a time.
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    labels: {type: object, additionalProperties: {type: string}}
                    annotations: {type: object, additionalProperties: {type: string}}
                    nodeSelector: {type: object, additionalProperties: {type: string}}
                    affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    antiAffinity: {type: boolean, description: "One member a node, unless affinity is set."}
                    tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                    priorityClassName: {type: string}
                    securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    containerSecurityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    etcdEnv: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                    persistentVolumeClaimSpec:
                      type: object
                      description: Each member's claim. By default it has 8Gi of the default StorageClass.
                      x-kubernetes-preserve-unknown-fields: true
                    ephemeral: {type: boolean, description: "No claim, so a member's data goes with its pod."}
                    tmpfs: {type: boolean, description: "Like ephemeral, with the data in memory."}
                    busyboxImage: {type: string}
                    DNSTimeoutInSecond: {type: integer, description: Failed lookups before a retry. 0 is no limit.}
                    ClusterDomain: {type: string, description: "Ends the members' addresses, such as .cluster.local."}
            status:
              type: object
              # Tools that wait by kstatus' rules take an object with no status to be done.
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer}
                phase: {type: string}
                reason: {type: string}
                controlPaused: {type: boolean}
                size: {type: integer, minimum: 0}
                serviceName: {type: string}
                clientPort: {type: integer, minimum: 0, maximum: 65535}
                members:
                  type: object
                  properties:
                    ready: {type: array, items: {type: string}}
                    unready: {type: array, items: {type: string}}
                currentVersion: {type: string}
                targetVersion: {type: string}
                storage: {type: string, description: "Persistent, Ephemeral, or Mixed if only some have claims."}
                seed: {type: string, description: "The first member, until it has served."}
                clusterID: {type: string}
                selector: {type: string}
                quotaBytes: {type: integer, description: "etcd's quota, unless etcdEnv sets one. It never falls."}
                passedRevision: {type: integer, description: A restore starts well beyond it.}
                pastRestores: {type: array, items: {type: string}}
                firstPodTemplate: {type: string}
                lastValidSpec:
                  type: object
                  description: What a running cluster keeps to while its spec is faulty.
                  x-kubernetes-preserve-unknown-fields: true
                upkeep:
                  type: object
                  properties:
                    defragmented: {type: object, additionalProperties: {type: string, format: date-time}}
                    recovery:
                      type: object
                      properties:
                        earlier: {type: integer, minimum: 0, maximum: 4294967295}
                        lastStep: {type: string, format: date-time}
                        hasFailedToDisarm: {type: boolean}
                        revision: {type: integer}
                        defragmented: {type: array, items: {type: string}}
                restore:
                  type: object
                  description: The EtcdRestore that is being carried out.
                  required: [name, uid, fingerprint, phase, since, seed, version]
                  properties:
                    name: {type: string}
                    uid: {type: string}
                    fingerprint: {type: string}
                    phase: {type: string, enum: [Preparing, Switching, Starting, Succeeded, Failed]}
                    since: {type: string, format: date-time}
                    seed: {type: string}
                    version: {type: string}
                    donor: {type: string}
                    message: {type: string}
                    snapshotRevision: {type: integer}
                    revision: {type: integer}
                memberDetails:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      id: {type: string}
                      learner: {type: boolean}
                      version: {type: string, description: What it last ran.}
                      unhealthySince: {type: string, format: date-time}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastUpdateTime: {type: string}
                      lastTransitionTime: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdbackups.etcd.database.coreos.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  names: {kind: EtcdBackup, listKind: EtcdBackupList, plural: etcdbackups, singular: etcdbackup}
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Revision, type: integer, jsonPath: .status.etcdRevision}
        - {name: Bytes, type: integer, jsonPath: .status.sizeBytes}
        - {name: Backup Age, type: date, jsonPath: .status.lastSuccessDate}
        - {name: Reason, type: string, jsonPath: .status.Reason}
        - {name: Path, type: string, jsonPath: .status.path, priority: 1}
      schema:
        openAPIV3Schema:
          description: A backup of an etcd cluster, or a series of them. Deleting it deletes no backup.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                etcdCluster:
                  type: object
                  description: An EtcdCluster of this namespace, in place of etcdEndpoints and clientTLSSecret.
                  properties:
                    name: {type: string}
                etcdEndpoints: {type: array, items: {type: string}, description: Client URLs of one cluster.}
                clientTLSSecret:
                  type: string
                  description: Has etcd-client.crt, etcd-client.key and etcd-client-ca.crt.
                storageType: {type: string, description: S3 or PersistentVolumeClaim.}
                s3:
                  type: object
                  properties:
                    path: {type: string, description: BUCKET/FILE.}
                    awsSecret:
                      type: string
                      description: Has AWS's file `credentials`, and may have `config` and `ca.crt`.
                    endpoint: {type: string, description: A server other than AWS's.}
                    forcePathStyle: {type: boolean, description: "Puts the bucket in the URL's path, not its host."}
                persistentVolumeClaim:
                  type: object
                  properties:
                    claimName: {type: string}
                    path: {type: string, description: A file on the claim.}
                # These are stored, so that status can refuse them by name.
                abs: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                gcs: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                oss: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                backupPolicy:
                  type: object
                  properties:
                    backupIntervalInSecond: {type: integer, description: "With 0 and no schedule, it runs once."}
                    schedule: {type: string, description: "A cron line, in UTC."}
                    maxBackups: {type: integer, description: How many of a series to keep. 0 keeps all.}
                    timeoutInSecond: {type: integer, description: "For one attempt. 1800, if unset."}
                pod:
                  type: object
                  description: For the pod that takes each backup.
                  properties:
                    labels: {type: object, additionalProperties: {type: string}}
                    annotations: {type: object, additionalProperties: {type: string}}
                    nodeSelector: {type: object, additionalProperties: {type: string}}
                    tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                    priorityClassName: {type: string}
                    resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              default:
                observedGeneration: -1
                Reason: no controller has seen it yet. It needs etcd-cluster, with agentImage in its config
              properties:
                observedGeneration: {type: integer}
                succeeded: {type: boolean, description: Of the last attempt.}
                Reason: {type: string}
                lastSuccessDate: {type: string, format: date-time, description: When the newest good backup began.}
                path: {type: string, description: "Of the newest good backup, as an EtcdRestore takes it."}
                etcdVersion: {type: string}
                etcdRevision: {type: integer}
                sizeBytes: {type: integer}
                clusterID: {type: string}
                request: {type: string, description: The annotation backup-now when the newest good backup began.}
                nextAttemptDate: {type: string, format: date-time}
                lastAttempt:
                  type: object
                  properties:
                    podUID: {type: string}
                    generation: {type: integer}
                    ended: {type: string, format: date-time}
                    failures: {type: integer, minimum: 0, maximum: 4294967295}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdrestores.etcd.database.coreos.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  names: {kind: EtcdRestore, listKind: EtcdRestoreList, plural: etcdrestores, singular: etcdrestore}
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Cluster, type: string, jsonPath: .spec.etcdCluster.name}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Reason, type: string, jsonPath: .status.reason}
      schema:
        openAPIV3Schema:
          description: Replaces the data of an EtcdCluster, once.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [etcdCluster]
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: an EtcdRestore cannot change. Delete it, and make another
              properties:
                etcdCluster:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                backupStorageType: {type: string, description: "S3, PersistentVolumeClaim or Member."}
                s3:
                  type: object
                  properties:
                    path: {type: string, description: BUCKET/FILE.}
                    awsSecret:
                      type: string
                      description: Has AWS's file `credentials`, and may have `config` and `ca.crt`.
                    endpoint: {type: string, description: A server other than AWS's.}
                    forcePathStyle: {type: boolean, description: "Puts the bucket in the URL's path, not its host."}
                persistentVolumeClaim:
                  type: object
                  properties:
                    claimName: {type: string}
                    path: {type: string, description: A file on the claim.}
                # These are stored, so that status can refuse them by name.
                abs: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                gcs: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                oss: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Not supported.}
                member:
                  type: object
                  properties:
                    name: {type: string, description: "A surviving member, or a claim that a restore has set aside."}
                timeoutInSecond:
                  type: integer
                  description: From its creation until the restored data runs beside the old. 3600, if unset.
            status:
              type: object
              default:
                observedGeneration: -1
                phase: Pending
                reason: no controller has seen it yet. It needs etcd-cluster, with agentImage in its config
              properties:
                observedGeneration: {type: integer}
                succeeded: {type: boolean}
                phase: {type: string, enum: [Pending, Preparing, Switching, Starting, Succeeded, Failed]}
                reason: {type: string}
                member: {type: string, description: Whose data it restores.}
                snapshotRevision: {type: integer}
                revision: {type: integer, description: What the restored cluster starts at.}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string}
