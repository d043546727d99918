directory: /etc/etcd/pki
