# A plain shell script that writes the CA and runs the commands and etcdadm. It uses no other part of the spec.
format: shell
values:
  pki: /etc/etcd/pki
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
