---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: template
spec:
  module:
    file: template.wasm
  config:
    format: shell
    template: |
      #!/bin/sh
      set -e
      {% if not etcd.builtin and not commands.install %}
        {{ invalid("/commands/install", "set etcdadmBuiltin or etcdadmInstallCommands") }}
      {% endif %}
      mkdir -p {{ values.pki | shell }} /run/cluster-api
      printf %s {{ ca.certificate | shell }} > {{ values.pki | shell }}/ca.crt
      (umask 077; printf %s {{ ca.key | shell }} > {{ values.pki | shell }}/ca.key)
      {% for command in commands.pre + ([] if etcd.builtin else commands.install) %}
      {{ command }}
      {% endfor %}
      {{ etcdadm() }}
      echo success > /run/cluster-api/bootstrap-success.complete
      {% for command in commands.post %}
      {{ command }}
      {% endfor %}
    values:
      pki: /etc/etcd/pki
  grants: {}
