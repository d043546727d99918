---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: plugins.oarlock.dev
spec:
  group: oarlock.dev
  names:
    kind: Plugin
    plural: plugins
    singular: plugin
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Serving")].status
      name: Serving
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].status
      name: Settled
      type: string
    - jsonPath: .status.running.version
      name: Version
      type: string
    - jsonPath: .status.failingObjects
      name: Failing
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.running.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A controller or a renderer that Oarlock runs.
        properties:
          metadata:
            properties:
              name:
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                type: string
            type: object
          spec:
            description: A WebAssembly module, its configuration, and what it may do.
            properties:
              config:
                description: The plugin's own configuration.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              grants:
                description: What the plugin may do. Everything else is denied.
                nullable: true
                properties:
                  admission:
                    description: Admission hooks.
                    items:
                      description: Allows admission hooks, in the namespaces that the Plugin serves.
                      properties:
                        apiGroups:
                          description: "API groups: `\"\"` is the core group, `*` is any."
                          items:
                            type: string
                          type: array
                        failurePolicy:
                          description: >-
                            What becomes of a write when the hook fails or no host answers. The default is
                            Fail.
                          enum:
                          - Fail
                          - Ignore
                          type: string
                        mutating:
                          description: Whether a hook may change objects, and not only refuse them.
                          type: boolean
                        operations:
                          description: The operations that a hook may be asked about.
                          items:
                            description: What a request to the API server does to an object.
                            enum:
                            - create
                            - update
                            - delete
                            - connect
                            type: string
                          type: array
                        resources:
                          description: Plurals, such as `pods` or `pods/exec`. `*` is any resource, but no subresource.
                          items:
                            type: string
                          type: array
                        timeoutSeconds:
                          description: How long the API server waits for an answer, from 1 to 30. The default is 10.
                          minimum: 0
                          type: integer
                      required:
                      - apiGroups
                      - resources
                      - operations
                      type: object
                    type: array
                  clusters:
                    description: Kubernetes objects in other clusters.
                    items:
                      description: Allows `kube` calls to other clusters.
                      properties:
                        assembled:
                          description: >-
                            Whether the plugin may also use a kubeconfig that it put together, and so
                            choose the server.
                          type: boolean
                        generatedKeys:
                          description: Whether keys that the plugin generated may be sent there in the same ways.
                          type: boolean
                        kube:
                          description: >-
                            What may be done there. The Plugin's namespaces do not confine these, and they
                            have no `watch` or `owned`.
                          items:
                            description: Allows verbs on Kubernetes objects.
                            properties:
                              apiGroups:
                                description: "API groups: `\"\"` is the core group, `*` is any."
                                items:
                                  type: string
                                type: array
                              finalizers:
                                description: The finalizers that `finalize` may add and remove. `*` is any.
                                items:
                                  type: string
                                type: array
                              names:
                                description: Patterns for names. If empty, any name.
                                items:
                                  type: string
                                type: array
                              namespaces:
                                description: Patterns for namespaces. If empty, every namespace that the Plugin serves.
                                items:
                                  type: string
                                type: array
                              owned:
                                description: Limits writes to objects that the reconciled object owns, both before and after.
                                type: boolean
                              resources:
                                description: >-
                                  Plurals, such as `pods` or `pods/status`. `*` is any resource, but no
                                  subresource.
                                items:
                                  type: string
                                type: array
                              reveal:
                                description: "The Secret values that the plugin may see: `true` for all, or a list of keys."
                                x-kubernetes-preserve-unknown-fields: true
                              revealAnnotations:
                                description: "The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all."
                                items:
                                  type: string
                                type: array
                              selector:
                                description: A label selector that an object must match, both before and after a write.
                                type: string
                              signers:
                                description: "For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each as `DOMAIN/NAME` or `DOMAIN/*`."
                                items:
                                  type: string
                                type: array
                              verbs:
                                description: What may be done.
                                items:
                                  description: What may be done to a Kubernetes object.
                                  enum:
                                  - get
                                  - list
                                  - watch
                                  - create
                                  - patch
                                  - delete
                                  - finalize
                                  - update
                                  - discover
                                  type: string
                                type: array
                            required:
                            - apiGroups
                            - resources
                            - verbs
                            type: object
                          type: array
                        kubeconfigs:
                          description: "The Secrets that may hold the kubeconfig: patterns of the form `NAMESPACE/SECRET`."
                          items:
                            type: string
                          type: array
                        secrets:
                          description: |-
                            Where the hidden values may come from that are sent there, in a Secret, a token review or an assembled kubeconfig.
                            The patterns are as in an `http` rule.
                          items:
                            type: string
                          type: array
                        servers:
                          description: Patterns for the kubeconfig's server, of the form `https://HOST:PORT/PATH`.
                          items:
                            type: string
                          type: array
                        unverifiedTls:
                          description: Whether the kubeconfig may skip the check of the server's certificate.
                          type: boolean
                      required:
                      - servers
                      - kube
                      type: object
                    type: array
                  conversion:
                    description: Conversion between the versions of custom resources.
                    items:
                      description: Allows converting custom resources between their versions, in all namespaces.
                      properties:
                        crds:
                          description: The names of CustomResourceDefinitions, such as `boats.example.com`.
                          items:
                            type: string
                          type: array
                      required:
                      - crds
                      type: object
                    type: array
                  etcd:
                    description: etcd clusters.
                    items:
                      description: Allows operations on etcd endpoints.
                      properties:
                        endpoints:
                          description: Patterns of the form `SCHEME://HOST:PORT`.
                          items:
                            type: string
                          type: array
                        keyPrefixes:
                          description: What every key must start with. If empty, any key.
                          items:
                            type: string
                          type: array
                        operations:
                          description: What may be asked.
                          items:
                            description: What may be asked of etcd.
                            enum:
                            - member-list
                            - member-add
                            - member-promote
                            - member-remove
                            - status
                            - move-leader
                            - get
                            - range
                            - put
                            - delete
                            - compare-and-swap
                            - compact
                            - defragment
                            - alarm-disarm
                            type: string
                          type: array
                      required:
                      - endpoints
                      - operations
                      type: object
                    type: array
                  http:
                    description: HTTP servers.
                    items:
                      description: Allows HTTP requests.
                      properties:
                        methods:
                          description: Such as `GET`.
                          items:
                            type: string
                          type: array
                        reveal:
                          description: Whether the plugin may see the body of a response.
                          type: boolean
                        secrets:
                          description: "Where the hidden values in a header may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. For requested tokens: `serviceaccount:NAMESPACE/NAME`."
                          items:
                            type: string
                          type: array
                        secretsInBody:
                          description: Whether those values may also be sent in the body.
                          type: boolean
                        unverifiedTls:
                          description: Whether the plugin may skip the check of the server's certificate.
                          type: boolean
                        urls:
                          description: Patterns of the form `SCHEME://HOST:PORT/PATH`.
                          items:
                            type: string
                          type: array
                      required:
                      - urls
                      - methods
                      type: object
                    type: array
                  kube:
                    description: Kubernetes objects, Secret values and Events.
                    items:
                      description: Allows verbs on Kubernetes objects.
                      properties:
                        apiGroups:
                          description: "API groups: `\"\"` is the core group, `*` is any."
                          items:
                            type: string
                          type: array
                        finalizers:
                          description: The finalizers that `finalize` may add and remove. `*` is any.
                          items:
                            type: string
                          type: array
                        names:
                          description: Patterns for names. If empty, any name.
                          items:
                            type: string
                          type: array
                        namespaces:
                          description: Patterns for namespaces. If empty, every namespace that the Plugin serves.
                          items:
                            type: string
                          type: array
                        owned:
                          description: Limits writes to objects that the reconciled object owns, both before and after.
                          type: boolean
                        resources:
                          description: >-
                            Plurals, such as `pods` or `pods/status`. `*` is any resource, but no
                            subresource.
                          items:
                            type: string
                          type: array
                        reveal:
                          description: "The Secret values that the plugin may see: `true` for all, or a list of keys."
                          x-kubernetes-preserve-unknown-fields: true
                        revealAnnotations:
                          description: "The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all."
                          items:
                            type: string
                          type: array
                        selector:
                          description: A label selector that an object must match, both before and after a write.
                          type: string
                        signers:
                          description: "For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each as `DOMAIN/NAME` or `DOMAIN/*`."
                          items:
                            type: string
                          type: array
                        verbs:
                          description: What may be done.
                          items:
                            description: What may be done to a Kubernetes object.
                            enum:
                            - get
                            - list
                            - watch
                            - create
                            - patch
                            - delete
                            - finalize
                            - update
                            - discover
                            type: string
                          type: array
                      required:
                      - apiGroups
                      - resources
                      - verbs
                      type: object
                    type: array
                  pki:
                    description: Keys and certificates.
                    items:
                      description: Allows making keys and certificates.
                      properties:
                        issuers:
                          description: |-
                            Where a signing key may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
                            A key that the same call generated may always sign.
                          items:
                            type: string
                          type: array
                        maxValiditySeconds:
                          description: The longest validity, counted from now. If unset, any.
                          minimum: 0
                          type: integer
                        operations:
                          description: What may be done.
                          items:
                            description: What may be done with keys.
                            enum:
                            - generate
                            - self-sign
                            - issue
                            type: string
                          type: array
                        subjects:
                          description: >-
                            Patterns for the common name, each organization and each alternative name. If
                            empty, any.
                          items:
                            type: string
                          type: array
                        usages:
                          description: The extended key usages that a leaf may have. If empty, any.
                          items:
                            description: An extended key usage.
                            enum:
                            - server
                            - client
                            type: string
                          type: array
                      required:
                      - operations
                      type: object
                    type: array
                  render:
                    description: Renderer plugins.
                    items:
                      description: Allows calls to renderers.
                      properties:
                        renderers:
                          description: Patterns for the names of renderer Plugins.
                          items:
                            type: string
                          type: array
                      required:
                      - renderers
                      type: object
                    type: array
                  secrets:
                    description: Computing with hidden values.
                    items:
                      description: >-
                        Allows operations on hidden values. Those on values that the plugin may see
                        need no rule.
                      properties:
                        destinationKeys:
                          description: "For `store-joined`: the keys of those Secrets. If empty, all."
                          items:
                            type: string
                          type: array
                        destinations:
                          description: "For `store-joined`: patterns of the form `NAMESPACE/SECRET`. What is read from there counts as joined."
                          items:
                            type: string
                          type: array
                        operations:
                          description: What may be done.
                          items:
                            description: What may be done with hidden values, beyond passing them on.
                            enum:
                            - keys
                            - digest
                            - hmac
                            - sign
                            - store-joined
                            type: string
                          type: array
                        reveal:
                          description: Whether the plugin may see a digest, a MAC or a signature.
                          type: boolean
                        sources:
                          description: |-
                            Where the hidden values may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
                            A key that the same call generated may always sign.
                          items:
                            type: string
                          type: array
                      required:
                      - operations
                      type: object
                    type: array
                type: object
              limits:
                description: What the plugin may use.
                nullable: true
                properties:
                  cache:
                    description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  concurrency:
                    description: How many objects each controller reconciles at once. The default is 4.
                    minimum: 1
                    type: integer
                  cpuTime:
                    description: The processor time of one call. The default is 2s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  hostCalls:
                    description: How many requests one call may make of the host. The default is 10000.
                    minimum: 1
                    type: integer
                  memory:
                    description: >-
                      The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                      The default is 64Mi.
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  readsPerSecond:
                    description: >-
                      Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                      them. The default is 200.
                    minimum: 1
                    type: integer
                  timeout:
                    description: How long one call may take, with its waits. The default is 60s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  watches:
                    description: |-
                      How many watches it may have. Each kind takes one for each namespace that is served by name.
                      The default is 5000.
                    minimum: 1
                    type: integer
                  writesPerSecond:
                    description: Writes and Events beyond this rate wait. The default is 100.
                    minimum: 1
                    type: integer
                type: object
              logLevel:
                description: Overrides the host's log level for this plugin's calls.
                enum:
                - error
                - warn
                - info
                - debug
                - trace
                type: string
              module:
                description: Where the module comes from.
                properties:
                  bundle:
                    description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                    maxLength: 32768
                    type: string
                  configMap:
                    description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                    properties:
                      key:
                        description: A key of its `binaryData`.
                        type: string
                      name:
                        description: The ConfigMap's name.
                        type: string
                      parts:
                        description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                        maximum: 255
                        minimum: 1
                        type: integer
                    required:
                    - name
                    - key
                    type: object
                  file:
                    description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                    type: string
                  identities:
                    description: Those who sign with no key, such as a CI workflow.
                    items:
                      description: Whom a signing certificate must name.
                      properties:
                        issuer:
                          description: The URL of the OIDC provider that the signer logged in with.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        subject:
                          description: >-
                            The signer's URL or email address, in full. A `*` stands for any text without
                            `/` and `@`.
                          maxLength: 1024
                          minLength: 1
                          type: string
                      required:
                      - issuer
                      - subject
                      type: object
                      x-kubernetes-validations:
                      - message: issuer must be one URL, with no *
                        rule: "!self.issuer.contains('*')"
                      - message: "subject would match strangers: write out a URL's host and first folder, or an email address's domain, before you use a *"
                        rule: self.subject.matches('^[^*]*$|^([^*/]*/){4}|^[^/]*@[^*/@]*$')
                    maxItems: 32
                    type: array
                  oci:
                    description: A Wasm artifact in a registry.
                    properties:
                      caBundle:
                        description: PEM certificates to trust, besides the system's.
                        type: string
                      plainHttp:
                        description: Talks to the registry without TLS.
                        type: boolean
                      pollInterval:
                        description: How often to look whether the tag has moved. Never, if unset.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      pullSecret:
                        description: >-
                          A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                          the host's namespace or, for a TenantPlugin, in its own.
                        type: string
                      ref:
                        description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                        type: string
                    required:
                    - ref
                    type: object
                  publicKeys:
                    description: >-
                      Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                      the module.
                    items:
                      type: string
                    type: array
                  sha256:
                    description: >-
                      The SHA-256 that the module must have, in hex. `any` is the same as none, but
                      replaces the pin of an undo when it is applied.
                    pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                    type: string
                  signature:
                    description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                    type: string
                  trustedRoot:
                    description: >-
                      The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                      it is the public one.
                    properties:
                      configMap:
                        description: A ConfigMap's name.
                        type: string
                      key:
                        description: Its key, if that is not `trusted_root.json`.
                        type: string
                    required:
                    - configMap
                    type: object
                  url:
                    description: A download. It needs `sha256`.
                    properties:
                      caBundle:
                        description: PEM certificates to trust, besides the system's.
                        type: string
                      href:
                        description: An http or https URL.
                        type: string
                    required:
                    - href
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give exactly one of file, oci, configMap and url
                  rule: "[has(self.file), has(self.oci), has(self.configMap), has(self.url)].exists_one(given, given)"
                - message: url needs sha256
                  rule: "!has(self.url) || has(self.sha256) && self.sha256 != 'any'"
              namespaceSelector:
                description: >-
                  A label selector, as kubectl writes it. The namespaces that match it count as
                  listed too.
                type: string
              namespaces:
                description: >-
                  Confines the plugin to these namespaces, but for rules that name a namespace
                  literally.
                items:
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                type: array
              record:
                description: Keeps a recording of each distinct failure, for `oarlock recordings`.
                type: boolean
              recordSecrets:
                description: Also keeps the recordings that may hold the values of Secrets.
                type: boolean
              rollout:
                description: How a new revision is staged and judged.
                nullable: true
                properties:
                  holdAfterDeletes:
                    description: >-
                      A new revision is held once it has deleted this many objects for primary
                      objects that nobody changed. The default is 10, and 0 never holds.
                    maximum: 1000
                    minimum: 0
                    type: integer
                  probation:
                    description: |-
                      The least time for which a new revision has every object before it counts as good. The default
                      is 30s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  rollback:
                    description: |-
                      If false, the last good revision never runs again once a new one has started. The default
                      is true.
                    type: boolean
                  steps:
                    description: Growing shares of the objects that a new revision gets before it gets them all.
                    items:
                      description: Adds the objects that match all of its selector, namespaces and percent.
                      properties:
                        duration:
                          description: The least time at this step. Without it, the step lasts until it is promoted.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        namespaces:
                          description: The namespaces of the objects.
                          items:
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            type: string
                          type: array
                        percent:
                          description: >-
                            A share that is chosen by namespace and name, so a larger one holds every
                            smaller one.
                          maximum: 100
                          minimum: 0
                          type: integer
                        selector:
                          description: A label selector, as kubectl takes it.
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give selector, namespaces or percent
                        rule: has(self.selector) || has(self.namespaces) || has(self.percent)
                    maxItems: 32
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "steps leave objects with the last good revision, so they need rollback: true"
                  rule: "!has(self.steps) || size(self.steps) == 0 || !has(self.rollback) || self.rollback"
              serviceAccount:
                description: >-
                  Every request of the plugin is made as this account. Without one, a Plugin's
                  are the host's.
                properties:
                  name:
                    description: The account's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: >-
                      The account's namespace. A TenantPlugin may leave it out, since it can only be
                      its own.
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                required:
                - namespace
                - name
                type: object
              suspend:
                description: Stops the plugin, and keeps its queue.
                type: boolean
            required:
            - module
            type: object
          status:
            default:
              observedGeneration: -1
            description: What runs, and why not.
            properties:
              conditions:
                description: "`Ready` is false while something keeps the spec's revision from running. `Settled` is true once that revision is good, and `Serving` while any runs. `Reconciling` is true while the host works towards the spec, and `Stalled` when a person has to act. `ModuleKept` is true while the cluster holds a copy of the last good module. `Degraded` is true while some of the plugin's namespaces are not served."
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
              converters:
                description: >-
                  The revisions that have converted objects and are not good, the newest first.
                  Some may be stored in a version that only one of these knows, so it goes on
                  converting what no other can.
                items:
                  description: All that is needed to load a revision again.
                  properties:
                    config:
                      description: The configuration.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    converts:
                      description: The versions between which it converts, each as CRD/VERSION.
                      items:
                        type: string
                      type: array
                    limits:
                      description: The limits. If they are absent, they are the spec's.
                      properties:
                        cache:
                          description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        concurrency:
                          description: How many objects each controller reconciles at once. The default is 4.
                          minimum: 1
                          type: integer
                        cpuTime:
                          description: The processor time of one call. The default is 2s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        hostCalls:
                          description: How many requests one call may make of the host. The default is 10000.
                          minimum: 1
                          type: integer
                        memory:
                          description: >-
                            The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                            The default is 64Mi.
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        readsPerSecond:
                          description: >-
                            Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                            them. The default is 200.
                          minimum: 1
                          type: integer
                        timeout:
                          description: How long one call may take, with its waits. The default is 60s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        watches:
                          description: |-
                            How many watches it may have. Each kind takes one for each namespace that is served by name.
                            The default is 5000.
                          minimum: 1
                          type: integer
                        writesPerSecond:
                          description: Writes and Events beyond this rate wait. The default is 100.
                          minimum: 1
                          type: integer
                      type: object
                    module:
                      description: The module, by digest.
                      properties:
                        bundle:
                          description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                          maxLength: 32768
                          type: string
                        configMap:
                          description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                          properties:
                            key:
                              description: A key of its `binaryData`.
                              type: string
                            name:
                              description: The ConfigMap's name.
                              type: string
                            parts:
                              description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                              maximum: 255
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - key
                          type: object
                        file:
                          description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                          type: string
                        identities:
                          description: Those who sign with no key, such as a CI workflow.
                          items:
                            description: Whom a signing certificate must name.
                            properties:
                              issuer:
                                description: The URL of the OIDC provider that the signer logged in with.
                                maxLength: 1024
                                minLength: 1
                                type: string
                              subject:
                                description: >-
                                  The signer's URL or email address, in full. A `*` stands for any text without
                                  `/` and `@`.
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - issuer
                            - subject
                            type: object
                          maxItems: 32
                          type: array
                        oci:
                          description: A Wasm artifact in a registry.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            plainHttp:
                              description: Talks to the registry without TLS.
                              type: boolean
                            pollInterval:
                              description: How often to look whether the tag has moved. Never, if unset.
                              minLength: 2
                              pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                              type: string
                            pullSecret:
                              description: >-
                                A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                                the host's namespace or, for a TenantPlugin, in its own.
                              type: string
                            ref:
                              description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                              type: string
                          required:
                          - ref
                          type: object
                        publicKeys:
                          description: >-
                            Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                            the module.
                          items:
                            type: string
                          type: array
                        sha256:
                          description: >-
                            The SHA-256 that the module must have, in hex. `any` is the same as none, but
                            replaces the pin of an undo when it is applied.
                          pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                          type: string
                        signature:
                          description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                          type: string
                        trustedRoot:
                          description: >-
                            The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                            it is the public one.
                          properties:
                            configMap:
                              description: A ConfigMap's name.
                              type: string
                            key:
                              description: Its key, if that is not `trusted_root.json`.
                              type: string
                          required:
                          - configMap
                          type: object
                        url:
                          description: A download. It needs `sha256`.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            href:
                              description: An http or https URL.
                              type: string
                          required:
                          - href
                          type: object
                      type: object
                    revision:
                      description: >-
                        Short digests of the module, the configuration, and the limits unless those are
                        the defaults.
                      type: string
                    version:
                      description: The version that the module names.
                      type: string
                  required:
                  - revision
                  - version
                  - module
                  - converts
                  type: object
                type: array
              failingObjects:
                description: How many objects failed their latest reconcile, and timers their latest run.
                minimum: 0
                type: integer
              failures:
                description: The latest few of those.
                items:
                  properties:
                    controller:
                      description: The controller whose object it is, if that has a name.
                      type: string
                    error:
                      description: Why its reconcile failed.
                      type: string
                    object:
                      description: NAMESPACE/NAME. It is empty for a timer.
                      type: string
                    timer:
                      description: The timer, if it is about one.
                      type: string
                  required:
                  - object
                  - error
                  type: object
                type: array
              history:
                description: The last ten good revisions, the newest last.
                items:
                  description: All that is needed to load a revision again.
                  properties:
                    config:
                      description: The configuration.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    goodSince:
                      description: When it passed its trial, if that is known.
                      type: string
                    limits:
                      description: The limits. If they are absent, they are the spec's.
                      properties:
                        cache:
                          description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        concurrency:
                          description: How many objects each controller reconciles at once. The default is 4.
                          minimum: 1
                          type: integer
                        cpuTime:
                          description: The processor time of one call. The default is 2s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        hostCalls:
                          description: How many requests one call may make of the host. The default is 10000.
                          minimum: 1
                          type: integer
                        memory:
                          description: >-
                            The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                            The default is 64Mi.
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        readsPerSecond:
                          description: >-
                            Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                            them. The default is 200.
                          minimum: 1
                          type: integer
                        timeout:
                          description: How long one call may take, with its waits. The default is 60s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        watches:
                          description: |-
                            How many watches it may have. Each kind takes one for each namespace that is served by name.
                            The default is 5000.
                          minimum: 1
                          type: integer
                        writesPerSecond:
                          description: Writes and Events beyond this rate wait. The default is 100.
                          minimum: 1
                          type: integer
                      type: object
                    module:
                      description: The module, by digest.
                      properties:
                        bundle:
                          description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                          maxLength: 32768
                          type: string
                        configMap:
                          description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                          properties:
                            key:
                              description: A key of its `binaryData`.
                              type: string
                            name:
                              description: The ConfigMap's name.
                              type: string
                            parts:
                              description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                              maximum: 255
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - key
                          type: object
                        file:
                          description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                          type: string
                        identities:
                          description: Those who sign with no key, such as a CI workflow.
                          items:
                            description: Whom a signing certificate must name.
                            properties:
                              issuer:
                                description: The URL of the OIDC provider that the signer logged in with.
                                maxLength: 1024
                                minLength: 1
                                type: string
                              subject:
                                description: >-
                                  The signer's URL or email address, in full. A `*` stands for any text without
                                  `/` and `@`.
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - issuer
                            - subject
                            type: object
                          maxItems: 32
                          type: array
                        oci:
                          description: A Wasm artifact in a registry.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            plainHttp:
                              description: Talks to the registry without TLS.
                              type: boolean
                            pollInterval:
                              description: How often to look whether the tag has moved. Never, if unset.
                              minLength: 2
                              pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                              type: string
                            pullSecret:
                              description: >-
                                A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                                the host's namespace or, for a TenantPlugin, in its own.
                              type: string
                            ref:
                              description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                              type: string
                          required:
                          - ref
                          type: object
                        publicKeys:
                          description: >-
                            Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                            the module.
                          items:
                            type: string
                          type: array
                        sha256:
                          description: >-
                            The SHA-256 that the module must have, in hex. `any` is the same as none, but
                            replaces the pin of an undo when it is applied.
                          pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                          type: string
                        signature:
                          description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                          type: string
                        trustedRoot:
                          description: >-
                            The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                            it is the public one.
                          properties:
                            configMap:
                              description: A ConfigMap's name.
                              type: string
                            key:
                              description: Its key, if that is not `trusted_root.json`.
                              type: string
                          required:
                          - configMap
                          type: object
                        url:
                          description: A download. It needs `sha256`.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            href:
                              description: An http or https URL.
                              type: string
                          required:
                          - href
                          type: object
                      type: object
                    number:
                      description: It counts up from 1.
                      minimum: 0
                      type: integer
                    revision:
                      description: >-
                        Short digests of the module, the configuration, and the limits unless those are
                        the defaults.
                      type: string
                    version:
                      description: The version that the module names.
                      type: string
                  required:
                  - number
                  - revision
                  - version
                  - module
                  type: object
                type: array
              holder:
                description: The Lease, as NAMESPACE/NAME, of the installation that runs this Plugin.
                type: string
              host:
                description: The host that wrote this status.
                properties:
                  lease:
                    description: The Lease, as NAMESPACE/NAME, that it renews while it is alive.
                    type: string
                  name:
                    description: In a pod, it is the pod's name.
                    type: string
                  recordings:
                    description: The folder in which it keeps recordings.
                    type: string
                required:
                - name
                - lease
                - recordings
                type: object
              inFlight:
                description: Up to five reconciles that have run for more than two seconds, the oldest first.
                items:
                  properties:
                    call:
                      description: The host call that it waits in, if any.
                      type: string
                    controller:
                      description: The controller whose object it is, if that has a name.
                      type: string
                    object:
                      description: NAMESPACE/NAME. It is empty for a timer.
                      type: string
                    revision:
                      description: The revision that reconciles it.
                      type: string
                    since:
                      description: When the reconcile began.
                      type: string
                    timer:
                      description: The timer, if it is about one.
                      type: string
                  required:
                  - object
                  - revision
                  - since
                  type: object
                type: array
              lastGood:
                description: The latest revision that passed its trial.
                properties:
                  config:
                    description: The configuration.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: The limits. If they are absent, they are the spec's.
                    properties:
                      cache:
                        description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      concurrency:
                        description: How many objects each controller reconciles at once. The default is 4.
                        minimum: 1
                        type: integer
                      cpuTime:
                        description: The processor time of one call. The default is 2s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      hostCalls:
                        description: How many requests one call may make of the host. The default is 10000.
                        minimum: 1
                        type: integer
                      memory:
                        description: >-
                          The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                          The default is 64Mi.
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      readsPerSecond:
                        description: >-
                          Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                          them. The default is 200.
                        minimum: 1
                        type: integer
                      timeout:
                        description: How long one call may take, with its waits. The default is 60s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      watches:
                        description: |-
                          How many watches it may have. Each kind takes one for each namespace that is served by name.
                          The default is 5000.
                        minimum: 1
                        type: integer
                      writesPerSecond:
                        description: Writes and Events beyond this rate wait. The default is 100.
                        minimum: 1
                        type: integer
                    type: object
                  module:
                    description: The module, by digest.
                    properties:
                      bundle:
                        description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                        maxLength: 32768
                        type: string
                      configMap:
                        description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                        properties:
                          key:
                            description: A key of its `binaryData`.
                            type: string
                          name:
                            description: The ConfigMap's name.
                            type: string
                          parts:
                            description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                            maximum: 255
                            minimum: 1
                            type: integer
                        required:
                        - name
                        - key
                        type: object
                      file:
                        description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                        type: string
                      identities:
                        description: Those who sign with no key, such as a CI workflow.
                        items:
                          description: Whom a signing certificate must name.
                          properties:
                            issuer:
                              description: The URL of the OIDC provider that the signer logged in with.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            subject:
                              description: >-
                                The signer's URL or email address, in full. A `*` stands for any text without
                                `/` and `@`.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        maxItems: 32
                        type: array
                      oci:
                        description: A Wasm artifact in a registry.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          plainHttp:
                            description: Talks to the registry without TLS.
                            type: boolean
                          pollInterval:
                            description: How often to look whether the tag has moved. Never, if unset.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          pullSecret:
                            description: >-
                              A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                              the host's namespace or, for a TenantPlugin, in its own.
                            type: string
                          ref:
                            description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                            type: string
                        required:
                        - ref
                        type: object
                      publicKeys:
                        description: >-
                          Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                          the module.
                        items:
                          type: string
                        type: array
                      sha256:
                        description: >-
                          The SHA-256 that the module must have, in hex. `any` is the same as none, but
                          replaces the pin of an undo when it is applied.
                        pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                        type: string
                      signature:
                        description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                        type: string
                      trustedRoot:
                        description: >-
                          The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                          it is the public one.
                        properties:
                          configMap:
                            description: A ConfigMap's name.
                            type: string
                          key:
                            description: Its key, if that is not `trusted_root.json`.
                            type: string
                        required:
                        - configMap
                        type: object
                      url:
                        description: A download. It needs `sha256`.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          href:
                            description: An http or https URL.
                            type: string
                        required:
                        - href
                        type: object
                    type: object
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - module
                type: object
              notRecorded:
                description: Why the latest failure was not recorded, although recording is on.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                type: integer
              observedPromote:
                description: The value of the annotation oarlock.dev/promote that was last acted on.
                type: string
              observedReconcile:
                description: The value of the annotation oarlock.dev/reconcile that was last acted on.
                type: string
              rejected:
                description: >-
                  The latest revision that failed its trial. It is not run again until it is
                  retried.
                properties:
                  reason:
                    description: What it did.
                    type: string
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - reason
                type: object
              running:
                description: The revision that runs. If two do, it is the one on trial.
                properties:
                  onProbation:
                    description: Whether it is on trial.
                    type: boolean
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - onProbation
                type: object
              tenantPolicy:
                description: "For a TenantPlugin: the TenantPolicy that applies to its namespace."
                type: string
              throttled:
                description: >-
                  Up to five objects that are reconciled only twice a second, since the plugin
                  keeps writing or failing for them.
                items:
                  properties:
                    controller:
                      description: The controller whose object it is, if that has a name.
                      type: string
                    object:
                      description: NAMESPACE/NAME. It is empty for a timer.
                      type: string
                    rivals:
                      description: >-
                        Other field managers that keep writing to what the plugin patches for this
                        object.
                      items:
                        type: string
                      type: array
                    timer:
                      description: The timer, if it is about one.
                      type: string
                  required:
                  - object
                  type: object
                type: array
              timers:
                description: >-
                  The timers whose next run comes a minute or more after their last, for another
                  host to go on.
                items:
                  properties:
                    lastRun:
                      description: When its latest run ended, which was a success.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    nextRun:
                      description: When it is due again.
                      type: string
                    revision:
                      description: The revision that made that run.
                      type: string
                  required:
                  - name
                  - lastRun
                  - revision
                  - nextRun
                  type: object
                type: array
              trial:
                description: How the trial of a new revision stands.
                properties:
                  candidate:
                    description: The revision on trial.
                    properties:
                      config:
                        description: The configuration.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      limits:
                        description: The limits. If they are absent, they are the spec's.
                        properties:
                          cache:
                            description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                            pattern: ^[0-9]+([KMG]i|[kMG])?$
                            x-kubernetes-int-or-string: true
                          concurrency:
                            description: How many objects each controller reconciles at once. The default is 4.
                            minimum: 1
                            type: integer
                          cpuTime:
                            description: The processor time of one call. The default is 2s.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          hostCalls:
                            description: How many requests one call may make of the host. The default is 10000.
                            minimum: 1
                            type: integer
                          memory:
                            description: >-
                              The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                              The default is 64Mi.
                            pattern: ^[0-9]+([KMG]i|[kMG])?$
                            x-kubernetes-int-or-string: true
                          readsPerSecond:
                            description: >-
                              Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                              them. The default is 200.
                            minimum: 1
                            type: integer
                          timeout:
                            description: How long one call may take, with its waits. The default is 60s.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          watches:
                            description: |-
                              How many watches it may have. Each kind takes one for each namespace that is served by name.
                              The default is 5000.
                            minimum: 1
                            type: integer
                          writesPerSecond:
                            description: Writes and Events beyond this rate wait. The default is 100.
                            minimum: 1
                            type: integer
                        type: object
                      module:
                        description: The module, by digest.
                        properties:
                          bundle:
                            description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                            maxLength: 32768
                            type: string
                          configMap:
                            description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                            properties:
                              key:
                                description: A key of its `binaryData`.
                                type: string
                              name:
                                description: The ConfigMap's name.
                                type: string
                              parts:
                                description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                                maximum: 255
                                minimum: 1
                                type: integer
                            required:
                            - name
                            - key
                            type: object
                          file:
                            description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                            type: string
                          identities:
                            description: Those who sign with no key, such as a CI workflow.
                            items:
                              description: Whom a signing certificate must name.
                              properties:
                                issuer:
                                  description: The URL of the OIDC provider that the signer logged in with.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                subject:
                                  description: >-
                                    The signer's URL or email address, in full. A `*` stands for any text without
                                    `/` and `@`.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                              required:
                              - issuer
                              - subject
                              type: object
                            maxItems: 32
                            type: array
                          oci:
                            description: A Wasm artifact in a registry.
                            properties:
                              caBundle:
                                description: PEM certificates to trust, besides the system's.
                                type: string
                              plainHttp:
                                description: Talks to the registry without TLS.
                                type: boolean
                              pollInterval:
                                description: How often to look whether the tag has moved. Never, if unset.
                                minLength: 2
                                pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                                type: string
                              pullSecret:
                                description: >-
                                  A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                                  the host's namespace or, for a TenantPlugin, in its own.
                                type: string
                              ref:
                                description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                                type: string
                            required:
                            - ref
                            type: object
                          publicKeys:
                            description: >-
                              Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                              the module.
                            items:
                              type: string
                            type: array
                          sha256:
                            description: >-
                              The SHA-256 that the module must have, in hex. `any` is the same as none, but
                              replaces the pin of an undo when it is applied.
                            pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                            type: string
                          signature:
                            description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                            type: string
                          trustedRoot:
                            description: >-
                              The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                              it is the public one.
                            properties:
                              configMap:
                                description: A ConfigMap's name.
                                type: string
                              key:
                                description: Its key, if that is not `trusted_root.json`.
                                type: string
                            required:
                            - configMap
                            type: object
                          url:
                            description: A download. It needs `sha256`.
                            properties:
                              caBundle:
                                description: PEM certificates to trust, besides the system's.
                                type: string
                              href:
                                description: An http or https URL.
                                type: string
                            required:
                            - href
                            type: object
                        type: object
                      revision:
                        description: >-
                          Short digests of the module, the configuration, and the limits unless those are
                          the defaults.
                        type: string
                      version:
                        description: The version that the module names.
                        type: string
                    required:
                    - revision
                    - version
                    - module
                    type: object
                  candidateObjects:
                    description: How many objects the candidate has.
                    minimum: 0
                    type: integer
                  deleted:
                    description: What the candidate has deleted for primary objects that nobody changed.
                    items:
                      properties:
                        object:
                          description: What was deleted, as RESOURCE NAMESPACE/NAME.
                          type: string
                        primary:
                          description: >-
                            The object that was being reconciled, as NAMESPACE/NAME with any controller, or
                            the timer.
                          type: string
                      required:
                      - object
                      - primary
                      type: object
                    type: array
                  expectsObjects:
                    description: Whether the revision before had objects when the trial began.
                    type: boolean
                  fallbackObjects:
                    description: How many objects the last good revision has.
                    minimum: 0
                    type: integer
                  mayDelete:
                    description: Whether a person has let the candidate go on deleting.
                    type: boolean
                  mayHaveGaps:
                    description: >-
                      Whether a person has said that it need not succeed in every controller, nor see
                      any object.
                    type: boolean
                  refusedEdits:
                    description: >-
                      Up to 100 objects that the candidate has refused since someone created or
                      edited them.
                    items:
                      type: string
                    type: array
                  rollout:
                    description: spec.rollout, as it was when the spec last asked for the candidate.
                    properties:
                      holdAfterDeletes:
                        description: >-
                          A new revision is held once it has deleted this many objects for primary
                          objects that nobody changed. The default is 10, and 0 never holds.
                        maximum: 1000
                        minimum: 0
                        type: integer
                      probation:
                        description: |-
                          The least time for which a new revision has every object before it counts as good. The default
                          is 30s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      rollback:
                        description: |-
                          If false, the last good revision never runs again once a new one has started. The default
                          is true.
                        type: boolean
                      steps:
                        description: Growing shares of the objects that a new revision gets before it gets them all.
                        items:
                          description: Adds the objects that match all of its selector, namespaces and percent.
                          properties:
                            duration:
                              description: The least time at this step. Without it, the step lasts until it is promoted.
                              minLength: 2
                              pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                              type: string
                            namespaces:
                              description: The namespaces of the objects.
                              items:
                                type: string
                              type: array
                            percent:
                              description: >-
                                A share that is chosen by namespace and name, so a larger one holds every
                                smaller one.
                              maximum: 100
                              minimum: 0
                              type: integer
                            selector:
                              description: A label selector, as kubectl takes it.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  since:
                    description: When the step, or the probation after the steps, began.
                    type: string
                  step:
                    description: Its place in those steps, from 1. It is absent once the steps are over.
                    minimum: 0
                    type: integer
                  waitingFor:
                    description: What has to happen for the trial to go on.
                    type: string
                required:
                - candidate
                - since
                type: object
              unserved:
                description: >-
                  Up to 20 namespaces that do not exist or cannot be watched, while the others
                  are served.
                items:
                  properties:
                    error:
                      description: Why it is not served.
                      type: string
                    namespace:
                      description: Its name.
                      type: string
                  required:
                  - namespace
                  - error
                  type: object
                type: array
              upcoming:
                description: "The spec's revision while it waits to run, if it converts: its watches may depend on that."
                properties:
                  config:
                    description: The configuration.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: The limits. If they are absent, they are the spec's.
                    properties:
                      cache:
                        description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      concurrency:
                        description: How many objects each controller reconciles at once. The default is 4.
                        minimum: 1
                        type: integer
                      cpuTime:
                        description: The processor time of one call. The default is 2s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      hostCalls:
                        description: How many requests one call may make of the host. The default is 10000.
                        minimum: 1
                        type: integer
                      memory:
                        description: >-
                          The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                          The default is 64Mi.
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      readsPerSecond:
                        description: >-
                          Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                          them. The default is 200.
                        minimum: 1
                        type: integer
                      timeout:
                        description: How long one call may take, with its waits. The default is 60s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      watches:
                        description: |-
                          How many watches it may have. Each kind takes one for each namespace that is served by name.
                          The default is 5000.
                        minimum: 1
                        type: integer
                      writesPerSecond:
                        description: Writes and Events beyond this rate wait. The default is 100.
                        minimum: 1
                        type: integer
                    type: object
                  module:
                    description: The module, by digest.
                    properties:
                      bundle:
                        description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                        maxLength: 32768
                        type: string
                      configMap:
                        description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                        properties:
                          key:
                            description: A key of its `binaryData`.
                            type: string
                          name:
                            description: The ConfigMap's name.
                            type: string
                          parts:
                            description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                            maximum: 255
                            minimum: 1
                            type: integer
                        required:
                        - name
                        - key
                        type: object
                      file:
                        description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                        type: string
                      identities:
                        description: Those who sign with no key, such as a CI workflow.
                        items:
                          description: Whom a signing certificate must name.
                          properties:
                            issuer:
                              description: The URL of the OIDC provider that the signer logged in with.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            subject:
                              description: >-
                                The signer's URL or email address, in full. A `*` stands for any text without
                                `/` and `@`.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        maxItems: 32
                        type: array
                      oci:
                        description: A Wasm artifact in a registry.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          plainHttp:
                            description: Talks to the registry without TLS.
                            type: boolean
                          pollInterval:
                            description: How often to look whether the tag has moved. Never, if unset.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          pullSecret:
                            description: >-
                              A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                              the host's namespace or, for a TenantPlugin, in its own.
                            type: string
                          ref:
                            description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                            type: string
                        required:
                        - ref
                        type: object
                      publicKeys:
                        description: >-
                          Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                          the module.
                        items:
                          type: string
                        type: array
                      sha256:
                        description: >-
                          The SHA-256 that the module must have, in hex. `any` is the same as none, but
                          replaces the pin of an undo when it is applied.
                        pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                        type: string
                      signature:
                        description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                        type: string
                      trustedRoot:
                        description: >-
                          The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                          it is the public one.
                        properties:
                          configMap:
                            description: A ConfigMap's name.
                            type: string
                          key:
                            description: Its key, if that is not `trusted_root.json`.
                            type: string
                        required:
                        - configMap
                        type: object
                      url:
                        description: A download. It needs `sha256`.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          href:
                            description: An http or https URL.
                            type: string
                        required:
                        - href
                        type: object
                    type: object
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - module
                type: object
              webhooks:
                description: What is registered with the API server for this Plugin.
                properties:
                  converting:
                    description: The CustomResourceDefinitions whose objects it converts.
                    items:
                      type: string
                    type: array
                  exemptNamespaces:
                    description: The namespaces whose writes the hooks are never asked about.
                    items:
                      type: string
                    type: array
                  mutating:
                    description: The names of the hooks that may change objects.
                    items:
                      type: string
                    type: array
                  replicas:
                    description: The hosts that answer. In a cluster, these are the names of pods.
                    items:
                      type: string
                    type: array
                  revisions:
                    description: The revisions whose webhooks are all registered.
                    items:
                      type: string
                    type: array
                  validating:
                    description: The names of the hooks that may only refuse them.
                    items:
                      type: string
                    type: array
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: tenantplugins.oarlock.dev
spec:
  group: oarlock.dev
  names:
    kind: TenantPlugin
    plural: tenantplugins
    singular: tenantplugin
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Serving")].status
      name: Serving
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].status
      name: Settled
      type: string
    - jsonPath: .status.running.version
      name: Version
      type: string
    - jsonPath: .status.failingObjects
      name: Failing
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.running.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A plugin that is confined to its namespace, within what a TenantPolicy allows.
        properties:
          metadata:
            properties:
              name:
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                type: string
            type: object
          spec:
            description: A WebAssembly module, its configuration, and what it may do.
            properties:
              config:
                description: The plugin's own configuration.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              grants:
                description: What the plugin may do. Everything else is denied.
                nullable: true
                properties:
                  admission:
                    description: Admission hooks.
                    items:
                      description: Allows admission hooks, in the namespaces that the Plugin serves.
                      properties:
                        apiGroups:
                          description: "API groups: `\"\"` is the core group, `*` is any."
                          items:
                            type: string
                          type: array
                        failurePolicy:
                          description: >-
                            What becomes of a write when the hook fails or no host answers. The default is
                            Fail.
                          enum:
                          - Fail
                          - Ignore
                          type: string
                        mutating:
                          description: Whether a hook may change objects, and not only refuse them.
                          type: boolean
                        operations:
                          description: The operations that a hook may be asked about.
                          items:
                            description: What a request to the API server does to an object.
                            enum:
                            - create
                            - update
                            - delete
                            - connect
                            type: string
                          type: array
                        resources:
                          description: Plurals, such as `pods` or `pods/exec`. `*` is any resource, but no subresource.
                          items:
                            type: string
                          type: array
                        timeoutSeconds:
                          description: How long the API server waits for an answer, from 1 to 30. The default is 10.
                          minimum: 0
                          type: integer
                      required:
                      - apiGroups
                      - resources
                      - operations
                      type: object
                    type: array
                  clusters:
                    description: Kubernetes objects in other clusters.
                    items:
                      description: Allows `kube` calls to other clusters.
                      properties:
                        assembled:
                          description: >-
                            Whether the plugin may also use a kubeconfig that it put together, and so
                            choose the server.
                          type: boolean
                        generatedKeys:
                          description: Whether keys that the plugin generated may be sent there in the same ways.
                          type: boolean
                        kube:
                          description: >-
                            What may be done there. The Plugin's namespaces do not confine these, and they
                            have no `watch` or `owned`.
                          items:
                            description: Allows verbs on Kubernetes objects.
                            properties:
                              apiGroups:
                                description: "API groups: `\"\"` is the core group, `*` is any."
                                items:
                                  type: string
                                type: array
                              finalizers:
                                description: The finalizers that `finalize` may add and remove. `*` is any.
                                items:
                                  type: string
                                type: array
                              names:
                                description: Patterns for names. If empty, any name.
                                items:
                                  type: string
                                type: array
                              namespaces:
                                description: Patterns for namespaces. If empty, every namespace that the Plugin serves.
                                items:
                                  type: string
                                type: array
                              owned:
                                description: Limits writes to objects that the reconciled object owns, both before and after.
                                type: boolean
                              resources:
                                description: >-
                                  Plurals, such as `pods` or `pods/status`. `*` is any resource, but no
                                  subresource.
                                items:
                                  type: string
                                type: array
                              reveal:
                                description: "The Secret values that the plugin may see: `true` for all, or a list of keys."
                                x-kubernetes-preserve-unknown-fields: true
                              revealAnnotations:
                                description: "The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all."
                                items:
                                  type: string
                                type: array
                              selector:
                                description: A label selector that an object must match, both before and after a write.
                                type: string
                              signers:
                                description: "For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each as `DOMAIN/NAME` or `DOMAIN/*`."
                                items:
                                  type: string
                                type: array
                              verbs:
                                description: What may be done.
                                items:
                                  description: What may be done to a Kubernetes object.
                                  enum:
                                  - get
                                  - list
                                  - watch
                                  - create
                                  - patch
                                  - delete
                                  - finalize
                                  - update
                                  - discover
                                  type: string
                                type: array
                            required:
                            - apiGroups
                            - resources
                            - verbs
                            type: object
                          type: array
                        kubeconfigs:
                          description: "The Secrets that may hold the kubeconfig: patterns of the form `NAMESPACE/SECRET`."
                          items:
                            type: string
                          type: array
                        secrets:
                          description: |-
                            Where the hidden values may come from that are sent there, in a Secret, a token review or an assembled kubeconfig.
                            The patterns are as in an `http` rule.
                          items:
                            type: string
                          type: array
                        servers:
                          description: Patterns for the kubeconfig's server, of the form `https://HOST:PORT/PATH`.
                          items:
                            type: string
                          type: array
                        unverifiedTls:
                          description: Whether the kubeconfig may skip the check of the server's certificate.
                          type: boolean
                      required:
                      - servers
                      - kube
                      type: object
                    type: array
                  conversion:
                    description: Conversion between the versions of custom resources.
                    items:
                      description: Allows converting custom resources between their versions, in all namespaces.
                      properties:
                        crds:
                          description: The names of CustomResourceDefinitions, such as `boats.example.com`.
                          items:
                            type: string
                          type: array
                      required:
                      - crds
                      type: object
                    type: array
                  etcd:
                    description: etcd clusters.
                    items:
                      description: Allows operations on etcd endpoints.
                      properties:
                        endpoints:
                          description: Patterns of the form `SCHEME://HOST:PORT`.
                          items:
                            type: string
                          type: array
                        keyPrefixes:
                          description: What every key must start with. If empty, any key.
                          items:
                            type: string
                          type: array
                        operations:
                          description: What may be asked.
                          items:
                            description: What may be asked of etcd.
                            enum:
                            - member-list
                            - member-add
                            - member-promote
                            - member-remove
                            - status
                            - move-leader
                            - get
                            - range
                            - put
                            - delete
                            - compare-and-swap
                            - compact
                            - defragment
                            - alarm-disarm
                            type: string
                          type: array
                      required:
                      - endpoints
                      - operations
                      type: object
                    type: array
                  http:
                    description: HTTP servers.
                    items:
                      description: Allows HTTP requests.
                      properties:
                        methods:
                          description: Such as `GET`.
                          items:
                            type: string
                          type: array
                        reveal:
                          description: Whether the plugin may see the body of a response.
                          type: boolean
                        secrets:
                          description: "Where the hidden values in a header may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns. For requested tokens: `serviceaccount:NAMESPACE/NAME`."
                          items:
                            type: string
                          type: array
                        secretsInBody:
                          description: Whether those values may also be sent in the body.
                          type: boolean
                        unverifiedTls:
                          description: Whether the plugin may skip the check of the server's certificate.
                          type: boolean
                        urls:
                          description: Patterns of the form `SCHEME://HOST:PORT/PATH`.
                          items:
                            type: string
                          type: array
                      required:
                      - urls
                      - methods
                      type: object
                    type: array
                  kube:
                    description: Kubernetes objects, Secret values and Events.
                    items:
                      description: Allows verbs on Kubernetes objects.
                      properties:
                        apiGroups:
                          description: "API groups: `\"\"` is the core group, `*` is any."
                          items:
                            type: string
                          type: array
                        finalizers:
                          description: The finalizers that `finalize` may add and remove. `*` is any.
                          items:
                            type: string
                          type: array
                        names:
                          description: Patterns for names. If empty, any name.
                          items:
                            type: string
                          type: array
                        namespaces:
                          description: Patterns for namespaces. If empty, every namespace that the Plugin serves.
                          items:
                            type: string
                          type: array
                        owned:
                          description: Limits writes to objects that the reconciled object owns, both before and after.
                          type: boolean
                        resources:
                          description: >-
                            Plurals, such as `pods` or `pods/status`. `*` is any resource, but no
                            subresource.
                          items:
                            type: string
                          type: array
                        reveal:
                          description: "The Secret values that the plugin may see: `true` for all, or a list of keys."
                          x-kubernetes-preserve-unknown-fields: true
                        revealAnnotations:
                          description: "The annotations of a Secret whose values the plugin may see. `reveal: true` includes them all."
                          items:
                            type: string
                          type: array
                        selector:
                          description: A label selector that an object must match, both before and after a write.
                          type: string
                        signers:
                          description: "For the approval and the status of certificatesigningrequests: the signers whose requests may be written, each as `DOMAIN/NAME` or `DOMAIN/*`."
                          items:
                            type: string
                          type: array
                        verbs:
                          description: What may be done.
                          items:
                            description: What may be done to a Kubernetes object.
                            enum:
                            - get
                            - list
                            - watch
                            - create
                            - patch
                            - delete
                            - finalize
                            - update
                            - discover
                            type: string
                          type: array
                      required:
                      - apiGroups
                      - resources
                      - verbs
                      type: object
                    type: array
                  pki:
                    description: Keys and certificates.
                    items:
                      description: Allows making keys and certificates.
                      properties:
                        issuers:
                          description: |-
                            Where a signing key may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
                            A key that the same call generated may always sign.
                          items:
                            type: string
                          type: array
                        maxValiditySeconds:
                          description: The longest validity, counted from now. If unset, any.
                          minimum: 0
                          type: integer
                        operations:
                          description: What may be done.
                          items:
                            description: What may be done with keys.
                            enum:
                            - generate
                            - self-sign
                            - issue
                            type: string
                          type: array
                        subjects:
                          description: >-
                            Patterns for the common name, each organization and each alternative name. If
                            empty, any.
                          items:
                            type: string
                          type: array
                        usages:
                          description: The extended key usages that a leaf may have. If empty, any.
                          items:
                            description: An extended key usage.
                            enum:
                            - server
                            - client
                            type: string
                          type: array
                      required:
                      - operations
                      type: object
                    type: array
                  render:
                    description: Renderer plugins.
                    items:
                      description: Allows calls to renderers.
                      properties:
                        renderers:
                          description: Patterns for the names of renderer Plugins.
                          items:
                            type: string
                          type: array
                      required:
                      - renderers
                      type: object
                    type: array
                  secrets:
                    description: Computing with hidden values.
                    items:
                      description: >-
                        Allows operations on hidden values. Those on values that the plugin may see
                        need no rule.
                      properties:
                        destinationKeys:
                          description: "For `store-joined`: the keys of those Secrets. If empty, all."
                          items:
                            type: string
                          type: array
                        destinations:
                          description: "For `store-joined`: patterns of the form `NAMESPACE/SECRET`. What is read from there counts as joined."
                          items:
                            type: string
                          type: array
                        operations:
                          description: What may be done.
                          items:
                            description: What may be done with hidden values, beyond passing them on.
                            enum:
                            - keys
                            - digest
                            - hmac
                            - sign
                            - store-joined
                            type: string
                          type: array
                        reveal:
                          description: Whether the plugin may see a digest, a MAC or a signature.
                          type: boolean
                        sources:
                          description: |-
                            Where the hidden values may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
                            A key that the same call generated may always sign.
                          items:
                            type: string
                          type: array
                      required:
                      - operations
                      type: object
                    type: array
                type: object
              limits:
                description: What the plugin may use.
                nullable: true
                properties:
                  cache:
                    description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  concurrency:
                    description: How many objects each controller reconciles at once. The default is 4.
                    minimum: 1
                    type: integer
                  cpuTime:
                    description: The processor time of one call. The default is 2s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  hostCalls:
                    description: How many requests one call may make of the host. The default is 10000.
                    minimum: 1
                    type: integer
                  memory:
                    description: >-
                      The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                      The default is 64Mi.
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  readsPerSecond:
                    description: >-
                      Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                      them. The default is 200.
                    minimum: 1
                    type: integer
                  timeout:
                    description: How long one call may take, with its waits. The default is 60s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  watches:
                    description: |-
                      How many watches it may have. Each kind takes one for each namespace that is served by name.
                      The default is 5000.
                    minimum: 1
                    type: integer
                  writesPerSecond:
                    description: Writes and Events beyond this rate wait. The default is 100.
                    minimum: 1
                    type: integer
                type: object
              logLevel:
                description: Overrides the host's log level for this plugin's calls.
                enum:
                - error
                - warn
                - info
                - debug
                - trace
                type: string
              module:
                description: Where the module comes from.
                properties:
                  bundle:
                    description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                    maxLength: 32768
                    type: string
                  configMap:
                    description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                    properties:
                      key:
                        description: A key of its `binaryData`.
                        type: string
                      name:
                        description: The ConfigMap's name.
                        type: string
                      parts:
                        description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                        maximum: 255
                        minimum: 1
                        type: integer
                    required:
                    - name
                    - key
                    type: object
                  file:
                    description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                    type: string
                  identities:
                    description: Those who sign with no key, such as a CI workflow.
                    items:
                      description: Whom a signing certificate must name.
                      properties:
                        issuer:
                          description: The URL of the OIDC provider that the signer logged in with.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        subject:
                          description: >-
                            The signer's URL or email address, in full. A `*` stands for any text without
                            `/` and `@`.
                          maxLength: 1024
                          minLength: 1
                          type: string
                      required:
                      - issuer
                      - subject
                      type: object
                      x-kubernetes-validations:
                      - message: issuer must be one URL, with no *
                        rule: "!self.issuer.contains('*')"
                      - message: "subject would match strangers: write out a URL's host and first folder, or an email address's domain, before you use a *"
                        rule: self.subject.matches('^[^*]*$|^([^*/]*/){4}|^[^/]*@[^*/@]*$')
                    maxItems: 32
                    type: array
                  oci:
                    description: A Wasm artifact in a registry.
                    properties:
                      caBundle:
                        description: PEM certificates to trust, besides the system's.
                        type: string
                      plainHttp:
                        description: Talks to the registry without TLS.
                        type: boolean
                      pollInterval:
                        description: How often to look whether the tag has moved. Never, if unset.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      pullSecret:
                        description: >-
                          A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                          the host's namespace or, for a TenantPlugin, in its own.
                        type: string
                      ref:
                        description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                        type: string
                    required:
                    - ref
                    type: object
                  publicKeys:
                    description: >-
                      Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                      the module.
                    items:
                      type: string
                    type: array
                  sha256:
                    description: >-
                      The SHA-256 that the module must have, in hex. `any` is the same as none, but
                      replaces the pin of an undo when it is applied.
                    pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                    type: string
                  signature:
                    description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                    type: string
                  trustedRoot:
                    description: >-
                      The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                      it is the public one.
                    properties:
                      configMap:
                        description: A ConfigMap's name.
                        type: string
                      key:
                        description: Its key, if that is not `trusted_root.json`.
                        type: string
                    required:
                    - configMap
                    type: object
                  url:
                    description: A download. It needs `sha256`.
                    properties:
                      caBundle:
                        description: PEM certificates to trust, besides the system's.
                        type: string
                      href:
                        description: An http or https URL.
                        type: string
                    required:
                    - href
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give exactly one of file, oci, configMap and url
                  rule: "[has(self.file), has(self.oci), has(self.configMap), has(self.url)].exists_one(given, given)"
                - message: url needs sha256
                  rule: "!has(self.url) || has(self.sha256) && self.sha256 != 'any'"
              namespaceSelector:
                description: >-
                  A label selector, as kubectl writes it. The namespaces that match it count as
                  listed too.
                type: string
              namespaces:
                description: >-
                  Confines the plugin to these namespaces, but for rules that name a namespace
                  literally.
                items:
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                type: array
              record:
                description: Keeps a recording of each distinct failure, for `oarlock recordings`.
                type: boolean
              recordSecrets:
                description: Also keeps the recordings that may hold the values of Secrets.
                type: boolean
              rollout:
                description: How a new revision is staged and judged.
                nullable: true
                properties:
                  holdAfterDeletes:
                    description: >-
                      A new revision is held once it has deleted this many objects for primary
                      objects that nobody changed. The default is 10, and 0 never holds.
                    maximum: 1000
                    minimum: 0
                    type: integer
                  probation:
                    description: |-
                      The least time for which a new revision has every object before it counts as good. The default
                      is 30s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  rollback:
                    description: |-
                      If false, the last good revision never runs again once a new one has started. The default
                      is true.
                    type: boolean
                  steps:
                    description: Growing shares of the objects that a new revision gets before it gets them all.
                    items:
                      description: Adds the objects that match all of its selector, namespaces and percent.
                      properties:
                        duration:
                          description: The least time at this step. Without it, the step lasts until it is promoted.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        namespaces:
                          description: The namespaces of the objects.
                          items:
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            type: string
                          type: array
                        percent:
                          description: >-
                            A share that is chosen by namespace and name, so a larger one holds every
                            smaller one.
                          maximum: 100
                          minimum: 0
                          type: integer
                        selector:
                          description: A label selector, as kubectl takes it.
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give selector, namespaces or percent
                        rule: has(self.selector) || has(self.namespaces) || has(self.percent)
                    maxItems: 32
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "steps leave objects with the last good revision, so they need rollback: true"
                  rule: "!has(self.steps) || size(self.steps) == 0 || !has(self.rollback) || self.rollback"
              serviceAccount:
                description: >-
                  Every request of the plugin is made as this account. Without one, a Plugin's
                  are the host's.
                properties:
                  name:
                    description: The account's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: >-
                      The account's namespace. A TenantPlugin may leave it out, since it can only be
                      its own.
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              suspend:
                description: Stops the plugin, and keeps its queue.
                type: boolean
            required:
            - module
            - serviceAccount
            type: object
          status:
            default:
              observedGeneration: -1
            description: What runs, and why not.
            properties:
              conditions:
                description: "`Ready` is false while something keeps the spec's revision from running. `Settled` is true once that revision is good, and `Serving` while any runs. `Reconciling` is true while the host works towards the spec, and `Stalled` when a person has to act. `ModuleKept` is true while the cluster holds a copy of the last good module. `Degraded` is true while some of the plugin's namespaces are not served."
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
              converters:
                description: >-
                  The revisions that have converted objects and are not good, the newest first.
                  Some may be stored in a version that only one of these knows, so it goes on
                  converting what no other can.
                items:
                  description: All that is needed to load a revision again.
                  properties:
                    config:
                      description: The configuration.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    converts:
                      description: The versions between which it converts, each as CRD/VERSION.
                      items:
                        type: string
                      type: array
                    limits:
                      description: The limits. If they are absent, they are the spec's.
                      properties:
                        cache:
                          description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        concurrency:
                          description: How many objects each controller reconciles at once. The default is 4.
                          minimum: 1
                          type: integer
                        cpuTime:
                          description: The processor time of one call. The default is 2s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        hostCalls:
                          description: How many requests one call may make of the host. The default is 10000.
                          minimum: 1
                          type: integer
                        memory:
                          description: >-
                            The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                            The default is 64Mi.
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        readsPerSecond:
                          description: >-
                            Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                            them. The default is 200.
                          minimum: 1
                          type: integer
                        timeout:
                          description: How long one call may take, with its waits. The default is 60s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        watches:
                          description: |-
                            How many watches it may have. Each kind takes one for each namespace that is served by name.
                            The default is 5000.
                          minimum: 1
                          type: integer
                        writesPerSecond:
                          description: Writes and Events beyond this rate wait. The default is 100.
                          minimum: 1
                          type: integer
                      type: object
                    module:
                      description: The module, by digest.
                      properties:
                        bundle:
                          description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                          maxLength: 32768
                          type: string
                        configMap:
                          description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                          properties:
                            key:
                              description: A key of its `binaryData`.
                              type: string
                            name:
                              description: The ConfigMap's name.
                              type: string
                            parts:
                              description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                              maximum: 255
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - key
                          type: object
                        file:
                          description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                          type: string
                        identities:
                          description: Those who sign with no key, such as a CI workflow.
                          items:
                            description: Whom a signing certificate must name.
                            properties:
                              issuer:
                                description: The URL of the OIDC provider that the signer logged in with.
                                maxLength: 1024
                                minLength: 1
                                type: string
                              subject:
                                description: >-
                                  The signer's URL or email address, in full. A `*` stands for any text without
                                  `/` and `@`.
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - issuer
                            - subject
                            type: object
                          maxItems: 32
                          type: array
                        oci:
                          description: A Wasm artifact in a registry.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            plainHttp:
                              description: Talks to the registry without TLS.
                              type: boolean
                            pollInterval:
                              description: How often to look whether the tag has moved. Never, if unset.
                              minLength: 2
                              pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                              type: string
                            pullSecret:
                              description: >-
                                A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                                the host's namespace or, for a TenantPlugin, in its own.
                              type: string
                            ref:
                              description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                              type: string
                          required:
                          - ref
                          type: object
                        publicKeys:
                          description: >-
                            Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                            the module.
                          items:
                            type: string
                          type: array
                        sha256:
                          description: >-
                            The SHA-256 that the module must have, in hex. `any` is the same as none, but
                            replaces the pin of an undo when it is applied.
                          pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                          type: string
                        signature:
                          description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                          type: string
                        trustedRoot:
                          description: >-
                            The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                            it is the public one.
                          properties:
                            configMap:
                              description: A ConfigMap's name.
                              type: string
                            key:
                              description: Its key, if that is not `trusted_root.json`.
                              type: string
                          required:
                          - configMap
                          type: object
                        url:
                          description: A download. It needs `sha256`.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            href:
                              description: An http or https URL.
                              type: string
                          required:
                          - href
                          type: object
                      type: object
                    revision:
                      description: >-
                        Short digests of the module, the configuration, and the limits unless those are
                        the defaults.
                      pattern: ^[-0-9a-f]{0,64}$
                      type: string
                    version:
                      description: The version that the module names.
                      type: string
                  required:
                  - revision
                  - version
                  - module
                  - converts
                  type: object
                type: array
              failingObjects:
                description: How many objects failed their latest reconcile, and timers their latest run.
                minimum: 0
                type: integer
              failures:
                description: The latest few of those.
                items:
                  properties:
                    controller:
                      description: The controller whose object it is, if that has a name.
                      type: string
                    error:
                      description: Why its reconcile failed.
                      type: string
                    object:
                      description: NAMESPACE/NAME. It is empty for a timer.
                      type: string
                    timer:
                      description: The timer, if it is about one.
                      type: string
                  required:
                  - object
                  - error
                  type: object
                type: array
              history:
                description: The last ten good revisions, the newest last.
                items:
                  description: All that is needed to load a revision again.
                  properties:
                    config:
                      description: The configuration.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    goodSince:
                      description: When it passed its trial, if that is known.
                      type: string
                    limits:
                      description: The limits. If they are absent, they are the spec's.
                      properties:
                        cache:
                          description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        concurrency:
                          description: How many objects each controller reconciles at once. The default is 4.
                          minimum: 1
                          type: integer
                        cpuTime:
                          description: The processor time of one call. The default is 2s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        hostCalls:
                          description: How many requests one call may make of the host. The default is 10000.
                          minimum: 1
                          type: integer
                        memory:
                          description: >-
                            The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                            The default is 64Mi.
                          pattern: ^[0-9]+([KMG]i|[kMG])?$
                          x-kubernetes-int-or-string: true
                        readsPerSecond:
                          description: >-
                            Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                            them. The default is 200.
                          minimum: 1
                          type: integer
                        timeout:
                          description: How long one call may take, with its waits. The default is 60s.
                          minLength: 2
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                          type: string
                        watches:
                          description: |-
                            How many watches it may have. Each kind takes one for each namespace that is served by name.
                            The default is 5000.
                          minimum: 1
                          type: integer
                        writesPerSecond:
                          description: Writes and Events beyond this rate wait. The default is 100.
                          minimum: 1
                          type: integer
                      type: object
                    module:
                      description: The module, by digest.
                      properties:
                        bundle:
                          description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                          maxLength: 32768
                          type: string
                        configMap:
                          description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                          properties:
                            key:
                              description: A key of its `binaryData`.
                              type: string
                            name:
                              description: The ConfigMap's name.
                              type: string
                            parts:
                              description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                              maximum: 255
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - key
                          type: object
                        file:
                          description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                          type: string
                        identities:
                          description: Those who sign with no key, such as a CI workflow.
                          items:
                            description: Whom a signing certificate must name.
                            properties:
                              issuer:
                                description: The URL of the OIDC provider that the signer logged in with.
                                maxLength: 1024
                                minLength: 1
                                type: string
                              subject:
                                description: >-
                                  The signer's URL or email address, in full. A `*` stands for any text without
                                  `/` and `@`.
                                maxLength: 1024
                                minLength: 1
                                type: string
                            required:
                            - issuer
                            - subject
                            type: object
                          maxItems: 32
                          type: array
                        oci:
                          description: A Wasm artifact in a registry.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            plainHttp:
                              description: Talks to the registry without TLS.
                              type: boolean
                            pollInterval:
                              description: How often to look whether the tag has moved. Never, if unset.
                              minLength: 2
                              pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                              type: string
                            pullSecret:
                              description: >-
                                A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                                the host's namespace or, for a TenantPlugin, in its own.
                              type: string
                            ref:
                              description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                              type: string
                          required:
                          - ref
                          type: object
                        publicKeys:
                          description: >-
                            Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                            the module.
                          items:
                            type: string
                          type: array
                        sha256:
                          description: >-
                            The SHA-256 that the module must have, in hex. `any` is the same as none, but
                            replaces the pin of an undo when it is applied.
                          pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                          type: string
                        signature:
                          description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                          type: string
                        trustedRoot:
                          description: >-
                            The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                            it is the public one.
                          properties:
                            configMap:
                              description: A ConfigMap's name.
                              type: string
                            key:
                              description: Its key, if that is not `trusted_root.json`.
                              type: string
                          required:
                          - configMap
                          type: object
                        url:
                          description: A download. It needs `sha256`.
                          properties:
                            caBundle:
                              description: PEM certificates to trust, besides the system's.
                              type: string
                            href:
                              description: An http or https URL.
                              type: string
                          required:
                          - href
                          type: object
                      type: object
                    number:
                      description: It counts up from 1.
                      minimum: 0
                      type: integer
                    revision:
                      description: >-
                        Short digests of the module, the configuration, and the limits unless those are
                        the defaults.
                      pattern: ^[-0-9a-f]{0,64}$
                      type: string
                    version:
                      description: The version that the module names.
                      type: string
                  required:
                  - number
                  - revision
                  - version
                  - module
                  type: object
                type: array
              holder:
                description: The Lease, as NAMESPACE/NAME, of the installation that runs this Plugin.
                type: string
              host:
                description: The host that wrote this status.
                properties:
                  lease:
                    description: The Lease, as NAMESPACE/NAME, that it renews while it is alive.
                    type: string
                  name:
                    description: In a pod, it is the pod's name.
                    type: string
                  recordings:
                    description: The folder in which it keeps recordings.
                    type: string
                required:
                - name
                - lease
                - recordings
                type: object
              inFlight:
                description: Up to five reconciles that have run for more than two seconds, the oldest first.
                items:
                  properties:
                    call:
                      description: The host call that it waits in, if any.
                      type: string
                    controller:
                      description: The controller whose object it is, if that has a name.
                      type: string
                    object:
                      description: NAMESPACE/NAME. It is empty for a timer.
                      type: string
                    revision:
                      description: The revision that reconciles it.
                      pattern: ^[-0-9a-f]{0,64}$
                      type: string
                    since:
                      description: When the reconcile began.
                      type: string
                    timer:
                      description: The timer, if it is about one.
                      type: string
                  required:
                  - object
                  - revision
                  - since
                  type: object
                type: array
              lastGood:
                description: The latest revision that passed its trial.
                properties:
                  config:
                    description: The configuration.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: The limits. If they are absent, they are the spec's.
                    properties:
                      cache:
                        description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      concurrency:
                        description: How many objects each controller reconciles at once. The default is 4.
                        minimum: 1
                        type: integer
                      cpuTime:
                        description: The processor time of one call. The default is 2s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      hostCalls:
                        description: How many requests one call may make of the host. The default is 10000.
                        minimum: 1
                        type: integer
                      memory:
                        description: >-
                          The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                          The default is 64Mi.
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      readsPerSecond:
                        description: >-
                          Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                          them. The default is 200.
                        minimum: 1
                        type: integer
                      timeout:
                        description: How long one call may take, with its waits. The default is 60s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      watches:
                        description: |-
                          How many watches it may have. Each kind takes one for each namespace that is served by name.
                          The default is 5000.
                        minimum: 1
                        type: integer
                      writesPerSecond:
                        description: Writes and Events beyond this rate wait. The default is 100.
                        minimum: 1
                        type: integer
                    type: object
                  module:
                    description: The module, by digest.
                    properties:
                      bundle:
                        description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                        maxLength: 32768
                        type: string
                      configMap:
                        description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                        properties:
                          key:
                            description: A key of its `binaryData`.
                            type: string
                          name:
                            description: The ConfigMap's name.
                            type: string
                          parts:
                            description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                            maximum: 255
                            minimum: 1
                            type: integer
                        required:
                        - name
                        - key
                        type: object
                      file:
                        description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                        type: string
                      identities:
                        description: Those who sign with no key, such as a CI workflow.
                        items:
                          description: Whom a signing certificate must name.
                          properties:
                            issuer:
                              description: The URL of the OIDC provider that the signer logged in with.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            subject:
                              description: >-
                                The signer's URL or email address, in full. A `*` stands for any text without
                                `/` and `@`.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        maxItems: 32
                        type: array
                      oci:
                        description: A Wasm artifact in a registry.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          plainHttp:
                            description: Talks to the registry without TLS.
                            type: boolean
                          pollInterval:
                            description: How often to look whether the tag has moved. Never, if unset.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          pullSecret:
                            description: >-
                              A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                              the host's namespace or, for a TenantPlugin, in its own.
                            type: string
                          ref:
                            description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                            type: string
                        required:
                        - ref
                        type: object
                      publicKeys:
                        description: >-
                          Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                          the module.
                        items:
                          type: string
                        type: array
                      sha256:
                        description: >-
                          The SHA-256 that the module must have, in hex. `any` is the same as none, but
                          replaces the pin of an undo when it is applied.
                        pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                        type: string
                      signature:
                        description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                        type: string
                      trustedRoot:
                        description: >-
                          The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                          it is the public one.
                        properties:
                          configMap:
                            description: A ConfigMap's name.
                            type: string
                          key:
                            description: Its key, if that is not `trusted_root.json`.
                            type: string
                        required:
                        - configMap
                        type: object
                      url:
                        description: A download. It needs `sha256`.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          href:
                            description: An http or https URL.
                            type: string
                        required:
                        - href
                        type: object
                    type: object
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    pattern: ^[-0-9a-f]{0,64}$
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - module
                type: object
              notRecorded:
                description: Why the latest failure was not recorded, although recording is on.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                type: integer
              observedPromote:
                description: The value of the annotation oarlock.dev/promote that was last acted on.
                type: string
              observedReconcile:
                description: The value of the annotation oarlock.dev/reconcile that was last acted on.
                type: string
              rejected:
                description: >-
                  The latest revision that failed its trial. It is not run again until it is
                  retried.
                properties:
                  reason:
                    description: What it did.
                    type: string
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    pattern: ^[-0-9a-f]{0,64}$
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - reason
                type: object
              running:
                description: The revision that runs. If two do, it is the one on trial.
                properties:
                  onProbation:
                    description: Whether it is on trial.
                    type: boolean
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    pattern: ^[-0-9a-f]{0,64}$
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - onProbation
                type: object
              tenantPolicy:
                description: "For a TenantPlugin: the TenantPolicy that applies to its namespace."
                type: string
              throttled:
                description: >-
                  Up to five objects that are reconciled only twice a second, since the plugin
                  keeps writing or failing for them.
                items:
                  properties:
                    controller:
                      description: The controller whose object it is, if that has a name.
                      type: string
                    object:
                      description: NAMESPACE/NAME. It is empty for a timer.
                      type: string
                    rivals:
                      description: >-
                        Other field managers that keep writing to what the plugin patches for this
                        object.
                      items:
                        type: string
                      type: array
                    timer:
                      description: The timer, if it is about one.
                      type: string
                  required:
                  - object
                  type: object
                type: array
              timers:
                description: >-
                  The timers whose next run comes a minute or more after their last, for another
                  host to go on.
                items:
                  properties:
                    lastRun:
                      description: When its latest run ended, which was a success.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    nextRun:
                      description: When it is due again.
                      type: string
                    revision:
                      description: The revision that made that run.
                      pattern: ^[-0-9a-f]{0,64}$
                      type: string
                  required:
                  - name
                  - lastRun
                  - revision
                  - nextRun
                  type: object
                type: array
              trial:
                description: How the trial of a new revision stands.
                properties:
                  candidate:
                    description: The revision on trial.
                    properties:
                      config:
                        description: The configuration.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      limits:
                        description: The limits. If they are absent, they are the spec's.
                        properties:
                          cache:
                            description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                            pattern: ^[0-9]+([KMG]i|[kMG])?$
                            x-kubernetes-int-or-string: true
                          concurrency:
                            description: How many objects each controller reconciles at once. The default is 4.
                            minimum: 1
                            type: integer
                          cpuTime:
                            description: The processor time of one call. The default is 2s.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          hostCalls:
                            description: How many requests one call may make of the host. The default is 10000.
                            minimum: 1
                            type: integer
                          memory:
                            description: >-
                              The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                              The default is 64Mi.
                            pattern: ^[0-9]+([KMG]i|[kMG])?$
                            x-kubernetes-int-or-string: true
                          readsPerSecond:
                            description: >-
                              Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                              them. The default is 200.
                            minimum: 1
                            type: integer
                          timeout:
                            description: How long one call may take, with its waits. The default is 60s.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          watches:
                            description: |-
                              How many watches it may have. Each kind takes one for each namespace that is served by name.
                              The default is 5000.
                            minimum: 1
                            type: integer
                          writesPerSecond:
                            description: Writes and Events beyond this rate wait. The default is 100.
                            minimum: 1
                            type: integer
                        type: object
                      module:
                        description: The module, by digest.
                        properties:
                          bundle:
                            description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                            maxLength: 32768
                            type: string
                          configMap:
                            description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                            properties:
                              key:
                                description: A key of its `binaryData`.
                                type: string
                              name:
                                description: The ConfigMap's name.
                                type: string
                              parts:
                                description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                                maximum: 255
                                minimum: 1
                                type: integer
                            required:
                            - name
                            - key
                            type: object
                          file:
                            description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                            type: string
                          identities:
                            description: Those who sign with no key, such as a CI workflow.
                            items:
                              description: Whom a signing certificate must name.
                              properties:
                                issuer:
                                  description: The URL of the OIDC provider that the signer logged in with.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                subject:
                                  description: >-
                                    The signer's URL or email address, in full. A `*` stands for any text without
                                    `/` and `@`.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                              required:
                              - issuer
                              - subject
                              type: object
                            maxItems: 32
                            type: array
                          oci:
                            description: A Wasm artifact in a registry.
                            properties:
                              caBundle:
                                description: PEM certificates to trust, besides the system's.
                                type: string
                              plainHttp:
                                description: Talks to the registry without TLS.
                                type: boolean
                              pollInterval:
                                description: How often to look whether the tag has moved. Never, if unset.
                                minLength: 2
                                pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                                type: string
                              pullSecret:
                                description: >-
                                  A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                                  the host's namespace or, for a TenantPlugin, in its own.
                                type: string
                              ref:
                                description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                                type: string
                            required:
                            - ref
                            type: object
                          publicKeys:
                            description: >-
                              Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                              the module.
                            items:
                              type: string
                            type: array
                          sha256:
                            description: >-
                              The SHA-256 that the module must have, in hex. `any` is the same as none, but
                              replaces the pin of an undo when it is applied.
                            pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                            type: string
                          signature:
                            description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                            type: string
                          trustedRoot:
                            description: >-
                              The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                              it is the public one.
                            properties:
                              configMap:
                                description: A ConfigMap's name.
                                type: string
                              key:
                                description: Its key, if that is not `trusted_root.json`.
                                type: string
                            required:
                            - configMap
                            type: object
                          url:
                            description: A download. It needs `sha256`.
                            properties:
                              caBundle:
                                description: PEM certificates to trust, besides the system's.
                                type: string
                              href:
                                description: An http or https URL.
                                type: string
                            required:
                            - href
                            type: object
                        type: object
                      revision:
                        description: >-
                          Short digests of the module, the configuration, and the limits unless those are
                          the defaults.
                        pattern: ^[-0-9a-f]{0,64}$
                        type: string
                      version:
                        description: The version that the module names.
                        type: string
                    required:
                    - revision
                    - version
                    - module
                    type: object
                  candidateObjects:
                    description: How many objects the candidate has.
                    minimum: 0
                    type: integer
                  deleted:
                    description: What the candidate has deleted for primary objects that nobody changed.
                    items:
                      properties:
                        object:
                          description: What was deleted, as RESOURCE NAMESPACE/NAME.
                          type: string
                        primary:
                          description: >-
                            The object that was being reconciled, as NAMESPACE/NAME with any controller, or
                            the timer.
                          type: string
                      required:
                      - object
                      - primary
                      type: object
                    type: array
                  expectsObjects:
                    description: Whether the revision before had objects when the trial began.
                    type: boolean
                  fallbackObjects:
                    description: How many objects the last good revision has.
                    minimum: 0
                    type: integer
                  mayDelete:
                    description: Whether a person has let the candidate go on deleting.
                    type: boolean
                  mayHaveGaps:
                    description: >-
                      Whether a person has said that it need not succeed in every controller, nor see
                      any object.
                    type: boolean
                  refusedEdits:
                    description: >-
                      Up to 100 objects that the candidate has refused since someone created or
                      edited them.
                    items:
                      type: string
                    type: array
                  rollout:
                    description: spec.rollout, as it was when the spec last asked for the candidate.
                    properties:
                      holdAfterDeletes:
                        description: >-
                          A new revision is held once it has deleted this many objects for primary
                          objects that nobody changed. The default is 10, and 0 never holds.
                        maximum: 1000
                        minimum: 0
                        type: integer
                      probation:
                        description: |-
                          The least time for which a new revision has every object before it counts as good. The default
                          is 30s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      rollback:
                        description: |-
                          If false, the last good revision never runs again once a new one has started. The default
                          is true.
                        type: boolean
                      steps:
                        description: Growing shares of the objects that a new revision gets before it gets them all.
                        items:
                          description: Adds the objects that match all of its selector, namespaces and percent.
                          properties:
                            duration:
                              description: The least time at this step. Without it, the step lasts until it is promoted.
                              minLength: 2
                              pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                              type: string
                            namespaces:
                              description: The namespaces of the objects.
                              items:
                                type: string
                              type: array
                            percent:
                              description: >-
                                A share that is chosen by namespace and name, so a larger one holds every
                                smaller one.
                              maximum: 100
                              minimum: 0
                              type: integer
                            selector:
                              description: A label selector, as kubectl takes it.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                  since:
                    description: When the step, or the probation after the steps, began.
                    type: string
                  step:
                    description: Its place in those steps, from 1. It is absent once the steps are over.
                    minimum: 0
                    type: integer
                  waitingFor:
                    description: What has to happen for the trial to go on.
                    type: string
                required:
                - candidate
                - since
                type: object
              unserved:
                description: >-
                  Up to 20 namespaces that do not exist or cannot be watched, while the others
                  are served.
                items:
                  properties:
                    error:
                      description: Why it is not served.
                      type: string
                    namespace:
                      description: Its name.
                      type: string
                  required:
                  - namespace
                  - error
                  type: object
                type: array
              upcoming:
                description: "The spec's revision while it waits to run, if it converts: its watches may depend on that."
                properties:
                  config:
                    description: The configuration.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: The limits. If they are absent, they are the spec's.
                    properties:
                      cache:
                        description: "The memory for the objects in its watches: their JSON, and 512 bytes for each. The default is 1Gi."
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      concurrency:
                        description: How many objects each controller reconciles at once. The default is 4.
                        minimum: 1
                        type: integer
                      cpuTime:
                        description: The processor time of one call. The default is 2s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      hostCalls:
                        description: How many requests one call may make of the host. The default is 10000.
                        minimum: 1
                        type: integer
                      memory:
                        description: >-
                          The memory of one call. Of a module's snapshot, only the first 16 MiB count.
                          The default is 64Mi.
                        pattern: ^[0-9]+([KMG]i|[kMG])?$
                        x-kubernetes-int-or-string: true
                      readsPerSecond:
                        description: >-
                          Reads, dry runs and reviews beyond this rate wait, unless the cache answers
                          them. The default is 200.
                        minimum: 1
                        type: integer
                      timeout:
                        description: How long one call may take, with its waits. The default is 60s.
                        minLength: 2
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                        type: string
                      watches:
                        description: |-
                          How many watches it may have. Each kind takes one for each namespace that is served by name.
                          The default is 5000.
                        minimum: 1
                        type: integer
                      writesPerSecond:
                        description: Writes and Events beyond this rate wait. The default is 100.
                        minimum: 1
                        type: integer
                    type: object
                  module:
                    description: The module, by digest.
                    properties:
                      bundle:
                        description: "For sources other than `oci`: the JSON that `cosign sign-blob --bundle` writes."
                        maxLength: 32768
                        type: string
                      configMap:
                        description: A key of a ConfigMap in the host's namespace or, for a TenantPlugin, in its own.
                        properties:
                          key:
                            description: A key of its `binaryData`.
                            type: string
                          name:
                            description: The ConfigMap's name.
                            type: string
                          parts:
                            description: "If set, the module is gzipped and cut into this many ConfigMaps: NAME-0, NAME-1 and so on."
                            maximum: 255
                            minimum: 1
                            type: integer
                        required:
                        - name
                        - key
                        type: object
                      file:
                        description: "A path: within the host's --plugin-dir or, for a Plugin from a file, relative to that file."
                        type: string
                      identities:
                        description: Those who sign with no key, such as a CI workflow.
                        items:
                          description: Whom a signing certificate must name.
                          properties:
                            issuer:
                              description: The URL of the OIDC provider that the signer logged in with.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            subject:
                              description: >-
                                The signer's URL or email address, in full. A `*` stands for any text without
                                `/` and `@`.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        maxItems: 32
                        type: array
                      oci:
                        description: A Wasm artifact in a registry.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          plainHttp:
                            description: Talks to the registry without TLS.
                            type: boolean
                          pollInterval:
                            description: How often to look whether the tag has moved. Never, if unset.
                            minLength: 2
                            pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                            type: string
                          pullSecret:
                            description: >-
                              A Secret of type kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg in
                              the host's namespace or, for a TenantPlugin, in its own.
                            type: string
                          ref:
                            description: "`REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:HEX`."
                            type: string
                        required:
                        - ref
                        type: object
                      publicKeys:
                        description: >-
                          Cosign public keys, in PEM. One of them, or of `identities`, must have signed
                          the module.
                        items:
                          type: string
                        type: array
                      sha256:
                        description: >-
                          The SHA-256 that the module must have, in hex. `any` is the same as none, but
                          replaces the pin of an undo when it is applied.
                        pattern: ^((sha256:)?[0-9a-fA-F]{64}|any)$
                        type: string
                      signature:
                        description: "For sources other than `oci`: the module's signature in base64, as `cosign sign-blob` makes it."
                        type: string
                      trustedRoot:
                        description: >-
                          The Sigstore that vouches for `identities`, in the host's namespace. If unset,
                          it is the public one.
                        properties:
                          configMap:
                            description: A ConfigMap's name.
                            type: string
                          key:
                            description: Its key, if that is not `trusted_root.json`.
                            type: string
                        required:
                        - configMap
                        type: object
                      url:
                        description: A download. It needs `sha256`.
                        properties:
                          caBundle:
                            description: PEM certificates to trust, besides the system's.
                            type: string
                          href:
                            description: An http or https URL.
                            type: string
                        required:
                        - href
                        type: object
                    type: object
                  revision:
                    description: >-
                      Short digests of the module, the configuration, and the limits unless those are
                      the defaults.
                    pattern: ^[-0-9a-f]{0,64}$
                    type: string
                  version:
                    description: The version that the module names.
                    type: string
                required:
                - revision
                - version
                - module
                type: object
              webhooks:
                description: What is registered with the API server for this Plugin.
                properties:
                  converting:
                    description: The CustomResourceDefinitions whose objects it converts.
                    items:
                      type: string
                    type: array
                  exemptNamespaces:
                    description: The namespaces whose writes the hooks are never asked about.
                    items:
                      type: string
                    type: array
                  mutating:
                    description: The names of the hooks that may change objects.
                    items:
                      type: string
                    type: array
                  replicas:
                    description: The hosts that answer. In a cluster, these are the names of pods.
                    items:
                      type: string
                    type: array
                  revisions:
                    description: The revisions whose webhooks are all registered.
                    items:
                      type: string
                    type: array
                  validating:
                    description: The names of the hooks that may only refuse them.
                    items:
                      type: string
                    type: array
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: tenantpolicies.oarlock.dev
spec:
  group: oarlock.dev
  names:
    kind: TenantPolicy
    plural: tenantpolicies
    singular: tenantpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.namespaces
      name: Namespaces
      type: string
    - jsonPath: .spec.namespaceSelector
      name: Selector
      type: string
    - jsonPath: .spec.maxPlugins
      name: Plugins
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lets the TenantPlugins of some namespaces run, and sets their ceiling.
        properties:
          spec:
            description: |-
              The namespaces whose TenantPlugins may run, and the most that those may do. What it does not
              allow is refused.
            properties:
              admission:
                description: The writes in its own namespace that a TenantPlugin's hooks may be asked about.
                items:
                  properties:
                    apiGroups:
                      description: "API groups: `\"\"` is the core group, `*` is any."
                      items:
                        type: string
                      type: array
                    mutating:
                      description: Whether hooks may also change the objects.
                      type: boolean
                    operations:
                      description: The kinds of write.
                      items:
                        description: What a request to the API server does to an object.
                        enum:
                        - create
                        - update
                        - delete
                        - connect
                        type: string
                      type: array
                    resources:
                      description: >-
                        Plurals, such as `pods` or `pods/status`. `*` is any resource, but no
                        subresource.
                      items:
                        type: string
                      type: array
                  required:
                  - apiGroups
                  - resources
                  - operations
                  type: object
                type: array
              clusters:
                description: >-
                  Patterns of the form `https://HOST:PORT/PATH` for the servers that `clusters`
                  grants can reach.
                items:
                  pattern: ^https?://([-a-z0-9.*:\[\]]|\{namespace\})+(/([^{} ]|\{namespace\})*)?$
                  type: string
                type: array
              etcd:
                description: Patterns of the form `SCHEME://HOST:PORT` for what `etcd` grants can reach.
                items:
                  pattern: ^https?://([-a-z0-9.*:\[\]]|\{namespace\})+(/([^{} ]|\{namespace\})*)?$
                  type: string
                type: array
              http:
                description: Patterns of the form `SCHEME://HOST:PORT/PATH` for what `http` grants can reach.
                items:
                  pattern: ^https?://([-a-z0-9.*:\[\]]|\{namespace\})+(/([^{} ]|\{namespace\})*)?$
                  type: string
                type: array
              limits:
                description: The highest limits that one TenantPlugin may have.
                properties:
                  cache:
                    description: The default is 128Mi.
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  concurrency:
                    description: The default is 4.
                    minimum: 1
                    type: integer
                  cpuTime:
                    description: The default is 2s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  hostCalls:
                    description: The default is 10000.
                    minimum: 1
                    type: integer
                  memory:
                    description: The default is 64Mi.
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  readsPerSecond:
                    description: The default is 50.
                    minimum: 1
                    type: integer
                  timeout:
                    description: The default is 60s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  watches:
                    description: The default is 20.
                    minimum: 1
                    type: integer
                  writesPerSecond:
                    description: The default is 20.
                    minimum: 1
                    type: integer
                type: object
              maxPlugins:
                description: How many TenantPlugins may run in each namespace. The oldest do.
                maximum: 4294967295
                minimum: 0
                type: integer
              modules:
                description: Where modules may come from, and who must have signed them.
                properties:
                  compileTime:
                    description: The processor time that compiling one module may take. The default is 30s.
                    minLength: 2
                    pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+(\.[0-9]+)?s)?([0-9]+ms)?$
                    type: string
                  configMaps:
                    description: Whether a module may come from ConfigMaps in the TenantPlugin's namespace.
                    type: boolean
                  files:
                    description: Patterns for paths within the host's --plugin-dir.
                    items:
                      type: string
                    type: array
                  registries:
                    description: >-
                      Patterns of the form `REGISTRY/REPOSITORY`. One that begins with `http://`
                      allows plainHttp.
                    items:
                      pattern: ^(http://)?[-a-z0-9.*:\[\]]+/([-a-z0-9._/*]|\{namespace\})+$
                      type: string
                    type: array
                  signers:
                    description: >-
                      If set, one of these must have signed each module. A trusted root's ConfigMap
                      is in the host's namespace.
                    properties:
                      identities:
                        description: Those who sign with no key, such as a CI workflow.
                        items:
                          description: Whom a signing certificate must name.
                          properties:
                            issuer:
                              description: The URL of the OIDC provider that the signer logged in with.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            subject:
                              description: >-
                                The signer's URL or email address, in full. A `*` stands for any text without
                                `/` and `@`.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                          x-kubernetes-validations:
                          - message: issuer must be one URL, with no *
                            rule: "!self.issuer.contains('*')"
                          - message: "subject would match strangers: write out a URL's host and first folder, or an email address's domain, before you use a *"
                            rule: self.subject.matches('^[^*]*$|^([^*/]*/){4}|^[^/]*@[^*/@]*$')
                        maxItems: 32
                        type: array
                      publicKeys:
                        description: Cosign public keys, in PEM.
                        items:
                          type: string
                        type: array
                      trustedRoot:
                        description: The Sigstore that vouches for `identities`. If unset, it is the public one.
                        properties:
                          configMap:
                            description: A ConfigMap's name.
                            type: string
                          key:
                            description: Its key, if that is not `trusted_root.json`.
                            type: string
                        required:
                        - configMap
                        type: object
                    type: object
                  size:
                    description: The largest module. The default is 32Mi.
                    pattern: ^[0-9]+([KMG]i|[kMG])?$
                    x-kubernetes-int-or-string: true
                  urls:
                    description: >-
                      Patterns of the form `SCHEME://HOST:PORT/PATH`, for a download and for each of
                      its redirects.
                    items:
                      pattern: ^https?://[-a-z0-9.*:\[\]]+/([^{} ]|\{namespace\})*$
                      type: string
                    type: array
                type: object
              namespaceSelector:
                description: >-
                  A label selector, as kubectl writes it. It also applies to the namespaces that
                  match.
                pattern: "[a-zA-Z0-9]"
                type: string
              namespaces:
                description: The namespaces that it applies to.
                items:
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                type: array
              ownRenderers:
                description: Whether a TenantPlugin may be a renderer, for the others in its namespace.
                type: boolean
              recordings:
                description: Whether `spec.record` may keep recordings on the host's disk.
                type: boolean
              renderers:
                description: Patterns for the names of the renderer Plugins that may be called.
                items:
                  type: string
                type: array
            required:
            - maxPlugins
            type: object
            x-kubernetes-validations:
            - message: give namespaces or namespaceSelector
              rule: has(self.namespaces) || has(self.namespaceSelector)
        required:
        - spec
        type: object
    served: true
    storage: true
