apiVersion: v2
name: etcd-cluster
description: The CRDs of the plugin etcd-cluster
version: 0.0.0
