apiVersion: v2
name: pod-secret
description: The CRDs of the plugin pod-secret
version: 0.0.0
