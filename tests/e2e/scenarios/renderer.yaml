name: the template renderer takes any JSON
config: {format: list, template: "names: {{ input | yaml }}"}
input: [a, "no"]
expect:
  format: list
  output: {$contains: "names: "}
  document: {names: [a, "no"]}
---
name: it names an undefined variable
config: {template: "{{ machine.nmae | shell }}"}
input: {machine: {name: a}}
expect:
  error: {code: InvalidInput, path: /machine/nmae, message: "`machine.nmae` is undefined"}
---
name: it refuses an empty template
config: {template: ""}
expect:
  configError: empty
---
name: another output
config: {template: "a\nb\n"}
input: {}
expect: {format: other, output: "a\nc\n"}
# says: format: expected "other", found "template"
# says: -c
# says: +b
---
name: an error in place of an output
config: {template: "{{ a }}"}
input: {}
expect: {output: ""}
# says: the input is refused: InvalidInput at "/a"
---
name: an output in place of an error
config: {template: a}
input: {}
expect: {error: {code: InvalidInput}}
# says: an error is expected
---
name: another error
config: {template: "{{ a }}"}
input: {}
expect: {error: {path: /b}}
# says: the error is another
---
name: a configuration that is not refused
config: {template: a}
expect: {configError: empty}
# says: the configuration is accepted
