apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchdbusers.datasync.oarlock.dev
  # Deleting a CRD deletes every object of its kind, so no tool may prune it.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: datasync.oarlock.dev
  scope: Namespaced
  names:
    kind: CouchDBUser
    listKind: CouchDBUserList
    plural: couchdbusers
    singular: couchdbuser
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Server, type: string, jsonPath: .spec.serverRef.name}
        - {name: Secret, type: string, jsonPath: .spec.user.secret.name}
        - {name: Roles, type: string, jsonPath: .spec.user.roles}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Asks for a user on a CouchDB server, and for a Secret with its credentials.
          required: [spec]
          properties:
            spec:
              type: object
              required: [type, serverRef, user]
              properties:
                type:
                  type: string
                  description: What the Secret holds.
                  enum: [UserCredentials]
                serverRef:
                  type: object
                  description: The server that gets the user.
                  required: [name]
                  properties:
                    name: {type: string, minLength: 1}
                user:
                  type: object
                  required: [name, roles, secret]
                  properties:
                    name:
                      type: string
                      description: The user's name in CouchDB.
                      minLength: 1
                    roles:
                      type: array
                      description: The user's roles in CouchDB.
                      items: {type: string, minLength: 1}
                    secret:
                      type: object
                      description: Where the credentials go.
                      required: [name, namespace]
                      properties:
                        name: {type: string, minLength: 1, maxLength: 253}
                        namespace: {type: string, minLength: 1, maxLength: 63}
            status:
              type: object
              description: Belongs to the controller that makes the user and the Secret.
              x-kubernetes-preserve-unknown-fields: true
