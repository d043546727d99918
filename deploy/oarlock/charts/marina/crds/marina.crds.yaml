---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: boats.marina.example.com
spec:
  group: marina.example.com
  names:
    kind: Boat
    listKind: BoatList
    plural: boats
    singular: boat
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: A boat that wants a berth.
        properties:
          spec:
            description: A boat that wants a berth.
            properties:
              length:
                default: 4
                description: In metres.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              skipper:
                description: Who is in charge.
                nullable: true
                type: string
            type: object
          status:
            properties:
              berth:
                description: Where it lies.
                nullable: true
                type: string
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.berth
      name: Berth
      type: string
    name: v2
    schema:
      openAPIV3Schema:
        description: A boat that wants a berth.
        properties:
          spec:
            description: A boat that wants a berth.
            properties:
              crew:
                description: Who sails it, the skipper first.
                items:
                  type: string
                type: array
              metres:
                default: 4
                description: Its length.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
            type: object
          status:
            properties:
              berth:
                description: Where it lies.
                nullable: true
                type: string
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
