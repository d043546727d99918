apiVersion: v2
name: oarlock
description: The roles of a release whose shipped plugin gets its permissions by aggregation, for a test to upgrade
version: 0.1.0
