# shellcheck shell=bash disable=SC2154
oarlock new redrawn --renderer
cd redrawn || exit
keep_running oarlock dev
grep -q "hostname -- 'demo-1'" "$log"
sed -i.bak s/demo-1/another/ input.json
eventually grep -q "hostname -- 'another'" "$log"
exits_with 1 oarlock dev
said 'already runs'
