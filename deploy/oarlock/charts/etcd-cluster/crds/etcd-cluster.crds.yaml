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
                TLS:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    generated: {type: boolean, description: Has the host make a CA and all certificates.}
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
                  description: Applies to pods that are created from now on.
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
