pkiDir: /etc/etcd/pki
