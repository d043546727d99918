name: a plant's life
steps:
- name: it is defaulted, tagged, and waits for its bed
  apply:
  - {apiVersion: nursery.example.com/v1, kind: Plant, metadata: {name: rose}, spec: {bed: south}}
  expect:
    warnings: [there is no bed south]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: rose-tag}, data: {species: admin's daisy}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: south-wanted}}
    - apiVersion: nursery.example.com/v1
      kind: Plant
      metadata: {name: rose, finalizers: [nursery.example.com/compost]}
      status: {conditions: [{type: Rooted, reason: NoBed}]}
- name: a bed in the other version takes it
  apply:
  - {apiVersion: nursery.example.com/v2, kind: Bed, metadata: {name: south}, spec: {millimetres: 1200}}
  expect:
    objects:
    - {apiVersion: nursery.example.com/v1, kind: Bed, metadata: {name: south}, spec: {centimetres: 120}, status: {plants: [rose]}}
    - {apiVersion: nursery.example.com/v1, kind: Plant, metadata: {name: rose}, status: {conditions: [{reason: InBed}]}}
    - {apiVersion: v1, kind: ServiceAccount, metadata: {name: south-gardener}}
- name: it cannot move
  patch:
  - {apiVersion: nursery.example.com/v1, kind: Plant, metadata: {name: rose}, spec: {bed: north}}
  expect:
    refusals: [a plant cannot change beds]
- name: it is composted
  delete:
  - {apiVersion: nursery.example.com/v1, kind: Plant, metadata: {name: rose}}
  expect:
    absent:
    - {apiVersion: nursery.example.com/v1, kind: Plant, metadata: {name: rose}}
    events: [{reason: Composted, object: rose-compost}]
- name: the client works
  apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: all, labels: {nursery.example.com/chore: calls}}}
  expect:
    denials: [services]
    objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: all-report}
      data: {create-twice: AlreadyExists, update-stale: Conflict, get-scaled: "[ok 3]", list-metadata: "[ok 1]", discover: "[ok true]"}
