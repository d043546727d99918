apiVersion: v2
name: worker-bootstrap
description: The CRDs of the plugin worker-bootstrap
version: 0.0.0
