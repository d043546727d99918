# `oarlock test` runs this. Each `expect` is checked once the plugin is idle.
given:
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: note
    labels: {oarlock.dev/shout: "true"}
  data: {text: hello}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: unlabelled}, data: {text: hush}}

steps:
- name: only a labelled ConfigMap gets a copy
  expect:
    objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: note-shouted
        ownerReferences: [{kind: ConfigMap, name: note}]
      data: {text: HELLO!}
    absent:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: unlabelled-shouted}}

- name: the copy follows its source
  patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {text: bye}}
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: note-shouted}, data: {text: BYE!}}

- name: a deleted copy comes back
  delete:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: note-shouted}}
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: note-shouted}}

- name: the suffix is a setting
  config: {suffix: "?"}
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: note-shouted}, data: {text: "BYE?"}}
