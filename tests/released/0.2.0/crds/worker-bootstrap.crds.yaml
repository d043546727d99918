---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: workerconfigs.bootstrap.cluster.x-k8s.io
spec:
  group: bootstrap.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: WorkerConfig
    listKind: WorkerConfigList
    plural: workerconfigs
    singular: workerconfig
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: How one worker machine joins its cluster.
        properties:
          spec:
            description: How one worker machine joins its cluster.
            properties:
              renderer:
                description: The renderer Plugin that has the template.
                type: string
              variables:
                additionalProperties:
                  type: string
                default: {}
                description: The template gets these as `variables`.
                type: object
            required:
            - renderer
            type: object
          status:
            properties:
              conditions:
                default: []
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this is about.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: Why, as one word in CamelCase.
                      maxLength: 1024
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect.
                      maxLength: 316
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataSecretName:
                description: The Secret that holds the bootstrap data.
                nullable: true
                type: string
              initialization:
                description: What the Machine waits for.
                nullable: true
                properties:
                  dataSecretCreated:
                    type: boolean
                required:
                - dataSecretCreated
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
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: workerconfigtemplates.bootstrap.cluster.x-k8s.io
spec:
  group: bootstrap.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: WorkerConfigTemplate
    listKind: WorkerConfigTemplateList
    plural: workerconfigtemplates
    singular: workerconfigtemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Cluster API makes a WorkerConfig from it for each machine of a
          MachineDeployment.
        properties:
          spec:
            description: >-
              Cluster API makes a WorkerConfig from it for each machine of a
              MachineDeployment.
            properties:
              template:
                properties:
                  metadata:
                    default:
                      annotations: {}
                      labels: {}
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        default: {}
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        default: {}
                        type: object
                    type: object
                  spec:
                    description: How one worker machine joins its cluster.
                    properties:
                      renderer:
                        description: The renderer Plugin that has the template.
                        type: string
                      variables:
                        additionalProperties:
                          type: string
                        default: {}
                        description: The template gets these as `variables`.
                        type: object
                    required:
                    - renderer
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
