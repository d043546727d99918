# A template to start from. A WorkerConfig names this Plugin in `spec.renderer`.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: worker-kubeadm
spec:
  module:
    file: template.wasm
  config:
    format: cloud-config
    template: |
      #cloud-config
      write_files:
        - path: /etc/kubernetes/discovery.conf
          permissions: "0600"
          content: |
            apiVersion: v1
            kind: Config
            current-context: join
            contexts:
              - name: join
                context: {cluster: workload, user: token}
            clusters:
              - name: workload
                cluster:
                  server: {{ ("https://" ~ cluster.endpoint) | yaml }}
                  certificate-authority-data: {{ cluster.caData | yaml }}
            users:
              - name: token
                user:
                  token: {{ (token.id ~ "." ~ token.secret) | yaml }}
      runcmd:
      {% if variables.beforeJoin is defined %}
        - {{ variables.beforeJoin | yaml }}
      {% endif %}
        - mkdir -p /run/cluster-api
        - >-
          kubeadm join --discovery-file /etc/kubernetes/discovery.conf &&
          echo success > /run/cluster-api/bootstrap-success.complete
