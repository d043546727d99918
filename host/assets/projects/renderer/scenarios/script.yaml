# `oarlock test` runs each of these. They need no cluster.
name: the sample
inputFile: input.json
expect:
  format: shell
  output: |
    #!/bin/sh
    set -eu
    umask 077
    hostname -- 'demo-1'
    mkdir -p -- '/etc/machine'
    printf %s 'not-a-real-token' > '/etc/machine'/token
---
name: a value stays one word
config: {folder: /two words}
input: {hostname: a, token: "it's $HOME"}
expect:
  output:
    $contains: printf %s 'it'\''s $HOME' > '/two words'/token
---
name: a machine needs a name
inputFile: input.json
input: {hostname: ""}
expect:
  error: {code: InvalidInput, path: /hostname}
---
name: the folder is an absolute path
config: {folder: here}
expect:
  configError: must be an absolute path
