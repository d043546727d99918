name: objects are written with their status and their owners
given:
- apiVersion: example.com/v1
  kind: Widget
  metadata: {name: w, finalizers: [example.com/keep]}
  status: {conditions: [{type: A, status: "True"}, {type: B, status: "False"}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: s, namespace: other, labels: {a: b}}
  stringData: {kept: one, dropped: two}
- {apiVersion: v1, kind: Node, metadata: {name: node}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: owned, ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: w}]}
steps:
- expect:
    objects:
    - {apiVersion: example.com/v1, kind: Widget, metadata: {namespace: team}, status: {conditions: [{type: B}]}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: owned, ownerReferences: [{uid: {$contains: "-"}}]}}
- patch:
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}, status: {conditions: null}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: other}, stringData: {dropped: null}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {left: over}}}
  expect:
    objects:
    - {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}, status: {conditions: []}}
    - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: other}, stringData: {$exactly: {kept: one}}}
    absent:
    - {apiVersion: v1, kind: Secret, metadata: {namespace: other, labels: {a: c}}}
- delete:
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
  expect:
    absent:
    - {apiVersion: example.com/v1, kind: Widget}
# says: step 3:
# says: Widget w should be absent, and its deletion waits for ["example.com/keep"]
---
name: nothing is left of the scenario before
steps:
- expect:
    objects:
    - {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {left: null}}}
    absent:
    - {apiVersion: example.com/v1, kind: Widget}
    - {apiVersion: v1, kind: Node}
    - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
---
name: absence is judged after the plugin has run
config:
  onReconcile:
  - repeat: [300, {kube: {function: list, apiVersion: v1, plural: configmaps, namespace: team}}]
  - kube: {function: create, apiVersion: v1, plural: configmaps, namespace: team, body: {metadata: {name: late}}}
steps:
- name: too soon
  apply: [a.yaml]
  expect:
    absent: [{apiVersion: v1, kind: ConfigMap, metadata: {name: late}}]
# says: step 1, too soon:
# says: ConfigMap late should be absent, and exists
---
name: a write to an object that should stay is noticed
config:
  onReconcile:
  - kube: {function: patch, apiVersion: v1, plural: configmaps, namespace: team, name: c, body: {data: {by: $/name}}}
given: [a.yaml, {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]
steps:
- patch: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {a: b}}}]
  expect:
    unchanged: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]
- apply: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: b}}]
  expect:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {by: a}}]
    unchanged: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]
# says: step 2:
# says: ConfigMap c: data.by: expected "a", found "b"
# says: ConfigMap c should be unchanged, and was written
# says: plugin=tested
---
name: a plugin that polls is idle in between
config: {onReconcile: [{requeue: 300}]}
given: [a.yaml]
steps:
- expect:
    unchanged: [{apiVersion: v1, kind: ServiceAccount}]
---
name: a plugin that keeps waking itself never is
config:
  onReconcile:
  - kube:
      function: patch
      apiVersion: v1
      plural: serviceaccounts
      namespace: team
      name: a
      body: {metadata: {labels: {seen: $/object/metadata/resourceVersion}}}
given: [a.yaml]
steps:
- timeout: 2s
  expect:
    objects: [{apiVersion: v1, kind: ServiceAccount}]
# says: still busy after 2s
---
name: errors, Events and a refused setting can be expected
config:
  onReconcile:
  - kube: {function: recordEvent, body: {reason: Looked, message: it looked}}
  - fail: not yet
given: [a.yaml]
steps:
- expect:
    errors: [not yet]
    events:
    - {type: Warning, reason: ReconcileFailed, object: a, message: not yet}
    - {type: Normal, reason: Looked}
- config: {onReconcile: []}
  expect:
    noEvents: [{reason: Other}]
- config: {misspelt: 1}
  expect:
    errors: [misspelt]
---
name: an error that lasts fails a step
config: {onReconcile: [{fail: out of luck}]}
given: [a.yaml]
steps:
- expect:
    events: [{reason: Happy}]
    noEvents: [{type: Warning}]
# says: tested: team/a failed: out of luck
# says: no Event fits {"reason":"Happy"}
# says: there should be no Event Warning ReconcileFailed on a
---
name: a trap fails a step, though the next reconcile succeeds
config: {onReconcile: [{panic: oh no}]}
given: [a.yaml]
steps:
- config: {onReconcile: []}
  expect:
    errors: [something else]
# says: team/a failed
# says: oh no
# says: no error contains "something else"
---
name: so does a trap in map
config:
  description:
    watches: [{apiVersion: example.com/v1, plural: widgets, trigger: {by: map}}]
  onMap: [{panic: lost}]
steps:
- apply: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}]
  expect:
    objects: [{apiVersion: example.com/v1, kind: Widget}]
# says: map failed:
---
name: so does each denial, of the grants or of RBAC, though the plugin ignores it
config:
  onReconcile:
  - kube: {function: get, apiVersion: v1, plural: pods, namespace: team, name: p}
  - kube:
      function: patch
      apiVersion: v1
      plural: configmaps
      namespace: team
      name: c
      body: {metadata: {ownerReferences: [{apiVersion: v1, kind: ServiceAccount, name: a, uid: $/object/metadata/uid}]}}
given: [a.yaml, {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]
steps:
- expect:
    denials: [pods]
# says: a call was denied: configmaps "c" is forbidden
---
name: a denial can be expected
config:
  onReconcile:
  - kube: {function: get, apiVersion: v1, plural: pods, namespace: team, name: p}
given: [a.yaml]
steps:
- expect:
    denials: [pods]
---
name: the grants are those of the Plugin
config:
  description:
    needs: {render: [{renderers: [other]}]}
steps:
- expect:
    absent: [{apiVersion: v1, kind: Pod}]
# says: starting the plugin:
# says: add to spec.grants
---
name: the values of a Secret are not printed
given: [{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {word: sesame}}]
steps:
- expect:
    objects: [{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {word: barley, other: a}}]
# says: Secret s: stringData.word differs
# says: Secret s: stringData.other is missing
---
name: a misspelt field of a given object is refused
given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, dtaa: {}}]
steps:
- expect:
    absent: [{apiVersion: v1, kind: Pod}]
# says: given:
# says: dtaa
---
name: and so is one that is expected to be absent
given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]
steps:
- expect:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c, finalizers: null, labels: {a: null}}, data: null}]
- expect:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c, finalisers: null}}]
# says: step 2
# says: ConfigMap c can have no field metadata.finalisers
---
name: a scenario can bring a CRD
given:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.com}
  spec:
    group: example.com
    names: {kind: Gadget, plural: gadgets}
    scope: Cluster
    versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
- {apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, status: {ready: true}}
steps:
- expect:
    objects: [{apiVersion: example.com/v1, kind: Gadget, status: {ready: true}}]
---
name: which the next one lacks, and an unknown kind is not absent
steps:
- expect:
    absent: [{apiVersion: example.com/v1, kind: Gadget}]
# says: no kind Gadget in example.com/v1
