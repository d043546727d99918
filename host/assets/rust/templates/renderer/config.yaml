folder: /etc/etcd/pki
