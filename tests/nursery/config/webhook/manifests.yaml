---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-nursery-example-com-v1-plant
  failurePolicy: Fail
  name: mplant.nursery.example.com
  rules:
  - apiGroups:
    - nursery.example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - plants
  sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-nursery-example-com-v1-plant
  failurePolicy: Fail
  name: vplant.nursery.example.com
  rules:
  - apiGroups:
    - nursery.example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - plants
  sideEffects: None
  timeoutSeconds: 20
