# `oarlock test` runs this, with the real renderer.
given:
- {apiVersion: v1, kind: Secret, metadata: {name: join-token}, stringData: {token: sesame}}

steps:
- name: a machine gets its script, with the token in it
  apply:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: web
      labels: {oarlock.dev/machine: "true"}
    data: {hostname: web-1}
  expect:
    objects:
    - apiVersion: v1
      kind: Secret
      metadata:
        name: web-user-data
        ownerReferences: [{kind: ConfigMap, name: web}]
      stringData:
        value:
          $contains: ["hostname -- 'web-1'", "printf %s 'sesame'"]

- name: the script is made only once
  patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {hostname: ""}}
  expect:
    unchanged:
    - {apiVersion: v1, kind: Secret, metadata: {name: web-user-data}}

- name: the renderer's refusal reaches the object
  delete:
  - {apiVersion: v1, kind: Secret, metadata: {name: web-user-data}}
  expect:
    absent:
    - {apiVersion: v1, kind: Secret, metadata: {name: web-user-data}}
    errors: ['InvalidInput at "/hostname"']
    events:
    - {type: Warning, reason: ReconcileFailed, object: web}
