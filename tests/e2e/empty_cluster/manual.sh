# shellcheck shell=bash
# What the pages take for granted: a clone, a cluster with the namespace `shop`, and Docker.

ln -s "$(readlink dist)/../deploy" deploy
export KUBECONFIG=$OARLOCK_NODE/kubeconfig
kubectl create namespace shop

# No engine runs here. tests/node/images has built the Dockerfile, so a push only gives that image its name on the node.
docker() {
    [[ $1 != push ]] || ctr --namespace k8s.io images tag localhost/oarlock:test "$2"
}

# Helm does not wait for the old pods to hand over.
is_upgraded() {
    [[ $(kubectl get pods -n oarlock-system -o name | wc -l) == 2 && $(oarlock status) == *': a host is alive'* ]]
}

nothing_is_left() {
    kubectl get crds,clusterroles,clusterrolebindings,flowschemas,namespaces -o name >"$SCRATCH/left"
    [[ $(grep oarlock "$SCRATCH/left") == */couchdbusers.datasync.oarlock.dev ]]
}
