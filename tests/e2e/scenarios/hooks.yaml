name: a refusal that nothing expects fails the step
config:
  tag: one
  hooks: [{name: check, resources: [{apiVersion: v1, plural: configmaps}], operations: [create]}]
steps:
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {doorman/do: deny}}}
  expect:
    refusals: [cannot apply]
# says: cannot apply the ConfigMap a
# says: refused by one
---
name: no hook is left of the scenario before
config:
  controller: {apiVersion: v1, plural: serviceaccounts}
given:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {doorman/do: deny}}}
steps:
- expect:
    absent:
    - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
---
name: a refusal and a warning that do not come fail the step
config:
  tag: one
  hooks: [{name: check, resources: [{apiVersion: v1, plural: configmaps}], operations: [create]}]
steps:
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  expect:
    refusals: [refused]
    warnings: [tag two]
# says: no write was refused with "refused"
# says: no warning contains "tag two", of 1
# says: tag one
---
name: a hook that fails is more than a refusal
config:
  hooks: [{name: check, resources: [{apiVersion: v1, plural: configmaps}], operations: [create]}]
steps:
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {doorman/do: error}}}
  expect:
    refusals: [told to fail]
    errors: [told to fail]
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {doorman/do: trap}}}
  expect:
    refusals: [failed calling webhook]
# says: step 2
# says: the webhook check failed
---
name: what is said of a Secret is compared, and not printed
config:
  tag: sesame
  hooks: [{name: check, resources: [{apiVersion: v1, plural: secrets}], operations: [create, delete]}]
given:
- {apiVersion: v1, kind: Secret, metadata: {name: kept, labels: {doorman/do: deny}}}
steps:
- delete:
  - {apiVersion: v1, kind: Secret, metadata: {name: kept}}
  expect:
    refusals: [refused by sesame]
    warnings: [tag sesame]
- apply:
  - {apiVersion: v1, kind: Secret, metadata: {name: a}}
  expect:
    warnings: [another]
# says: step 2
# says: no warning contains "another", of 1
---
name: a hook goes with its grant
config:
  hooks: [{name: check, resources: [{apiVersion: v1, plural: configmaps}], operations: [create]}]
  controller: {apiVersion: v1, plural: serviceaccounts}
steps:
- config: {hooks: null}
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {doorman/do: deny}}}
  expect:
    absent:
    - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
---
name: a hook on namespaces is not asked about one that exists
config:
  fault: trap
  hooks: [{name: check, resources: [{apiVersion: v1, plural: namespaces}], operations: [create]}]
given:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: team}}
steps:
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: team}}
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: team}}
---
name: a configuration whose hooks cannot be registered leaves the controller running
config:
  tag: one
  controller: {apiVersion: v1, plural: configmaps}
steps:
- config:
    tag: two
    hooks: [{name: check, resources: [{apiVersion: v1, plural: confimgaps}], operations: [create]}]
  expect:
    errors: [confimgaps]
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {doorman/reconciled: one}}}
