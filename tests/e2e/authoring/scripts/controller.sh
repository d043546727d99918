# shellcheck shell=bash disable=SC2154
mkdir -p controller-tools/envtest
for program in etcd kube-apiserver kubectl; do
    printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$(command -v $program)" >controller-tools/envtest/$program
done
chmod +x controller-tools/envtest/*
tar -czf "$archive" controller-tools
checksum=$(sha512sum <"$archive" | cut -d ' ' -f 1)
for platform in {linux,darwin}-{amd64,arm64}; do echo "envtest $platform sha512:$checksum $url"; done >pins
sed "s/$checksum/0$checksum/" pins >wrong-pins

# A PATH with all that is installed, but for the three programs.
mkdir bin
IFS=: read -ra folders <<<"$PATH"
for index in "${!folders[@]}"; do
    if [[ -e ${folders[index]}/etcd || -e ${folders[index]}/kube-apiserver || -e ${folders[index]}/kubectl ]]; then
        ln -s "${folders[index]}"/* bin 2>/dev/null || true
        folders[index]=$PWD/bin
    fi
done
rm -f bin/{etcd,kube-apiserver,kubectl}
PATH=$(IFS=: && echo "${folders[*]}")
export OARLOCK_CACHE_DIR=$PWD/cache

oarlock new fetched
cd fetched || exit
oarlock crd | awk '/^---$/ { documents++ } documents == 1' >crds.yaml
exits_with 1 oarlock dev --downloads ../wrong-pins
said 'not the pinned'
[[ -z $(ls -A ../cache/tools) ]]

keep_running oarlock dev --downloads ../pins
eval "$(grep '^  export ' "$log")"
kubectl get crd plugins.oarlock.dev
grep -q 'the module does not carry the CRD plugins.oarlock.dev' "$log"
copy_says() { [[ $(kubectl get configmap "$1-shouted" -o 'jsonpath={.data.text}') == "$2" ]]; }

cp src/lib.rs ../good.rs
echo 'not Rust' >>src/lib.rs
eventually grep -q 'The last good revision keeps running' "$log"
kubectl create configmap note --from-literal text=Hello
kubectl label configmap note oarlock.dev/shout=true
eventually copy_says note 'HELLO!'
sed s/to_uppercase/to_lowercase/ ../good.rs >src/lib.rs
eventually copy_says note 'hello!'

cp plugin.yaml ../granted.yaml
sed 's/create, patch/create/' ../granted.yaml >plugin.yaml
eventually grep -qx ' *- patch' "$log"
cp ../granted.yaml plugin.yaml

# With the archive gone, a restart has only the cache. It serves the same data.
stop_all
rm "$archive"
keep_running oarlock dev --downloads ../pins
copy_says note 'hello!'

# Another project, told to use that cluster, starts none of its own.
cp -R . ../guest
rm -r ../guest/.oarlock/cluster
sed -i.bak 's/plugins.oarlock.dev/plugins.example.com/; s/group: oarlock.dev/group: example.com/' ../guest/crds.yaml
sed 's|apiextensions.k8s.io/v1|&beta1|' crds.yaml >../old.yaml
mkdir ../guest/crds
cp ../old.yaml ../guest/crds
exits_with 1 oarlock dev ../guest --kubeconfig "$KUBECONFIG"
said 'old.yaml: the CRD plugins.oarlock.dev must have'
rm ../guest/crds/old.yaml
mkdir ../guest/crds/external
cp ../dist/plugins/pod-secret.crds.yaml ../guest/crds/external
keep_running nohup oarlock dev ../guest --kubeconfig "$KUBECONFIG"
# The lowest bit is for SIGHUP.
(("0x$(awk '/^SigIgn/ { print $2 }' "/proc/$!/status")" & 1))
kill -INT $!
wait $!
unset 'jobs[-1]'
keep_running env --default-signal=HUP oarlock dev ../guest --kubeconfig "$KUBECONFIG"
kubectl get crd plugins.example.com couchdbusers.datasync.oarlock.dev
[[ $(oarlock inspect ../guest/fetched.wasm -o crds | grep '^  name:') == '  name: plugins.example.com' ]]
[[ ! -e ../guest/.oarlock/cluster ]]
# As when its terminal is closed.
stop_all HUP

sed -i.bak 's/create, patch/create/' plugin.yaml
exits_with 0 oarlock build -o json
said 'needs more than plugin.yaml grants'
said '"patch"'
said '"refusedWrites": []'

# Needs that would refuse to store what the plugin fetches.
needs='.owns::<oarlock_sdk::objects::Secret>().needs(oarlock_sdk::http::HttpRule {
    urls: vec!["https://vault.test/*".into()], methods: vec!["GET".into()], secrets: vec!["{namespace}/*".into()],
    ..Default::default() })'
sed "s|\.owns::<ConfigMap>()|${needs//$'\n'/}|" ../good.rs >src/lib.rs
exits_with 0 oarlock build
said 'own needs would refuse to store an HTTP response'
