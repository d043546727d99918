apiVersion: v2
name: marina
description: The CRDs of the plugin marina
version: 0.0.0
