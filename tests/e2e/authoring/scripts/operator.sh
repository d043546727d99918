# shellcheck shell=bash
# A restart has another port and another CA, which the stored hooks and conversion must follow.
stop_all
echo '{"apiVersion": "marina.example.com/v1", "kind": "Boat", "metadata": {"name": "liner"}, "spec": {"length": 90}}' >../liner.json
keep_running oarlock dev
refuses_a_liner() { [[ $(kubectl create --dry-run=server -f ../liner.json 2>&1) == *'no berth takes 90'* ]]; }
eventually refuses_a_liner

# What the module's own types add on a round trip is no difference.
exits_with 0 oarlock diff -f plugin.yaml
said '1 reconciled, 1 given to webhooks'

# Until a host has registered the conversion, which this one never does, no field can be lost.
stop_all
rm -r .oarlock/cluster
keep_running oarlock dev --webhook-bind-address 0
exits_with 1 kubectl create -f ../liner.json
said 'oarlock-has-yet-to-register-this-conversion'
