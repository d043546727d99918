name: a new object gets the defaults, and needs its labels
steps:
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: bare}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: good, labels: {team: a}}}
  expect:
    refusals: [it lacks the required label team]
    absent:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: bare}}
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: good, labels: {tier: standard}}}
- name: a required label cannot be removed
  patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: good, labels: {team: null}}}
  expect:
    refusals: [it must keep the required label team]
---
name: an object that is older than the rule stays editable
given:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: old}}
steps:
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: old}, data: {text: hello}}
  expect:
    warnings: [it lacks the required label team]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: old}, data: {text: hello}}
---
name: a new configuration holds from the next write
steps:
- config: {required: [owner], defaults: null}
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-team, labels: {team: a}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-owner, labels: {owner: ann}}}
  expect:
    refusals: [it lacks the required label owner]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-owner, labels: {tier: null}}}
