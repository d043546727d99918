# shellcheck shell=bash
subcommands=$(oarlock --help | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on && $1 != "help" { print $1 }')
[[ $subcommands == *dev* ]]
for subcommand in $subcommands; do
    exits_with 0 oarlock "$subcommand" --help
    said Example
done
oarlock completions bash >script
# shellcheck disable=SC2016 # The inner shell expands it.
exits_with 0 bash -c 'source ./script; COMP_WORDS=(oarlock co) COMP_CWORD=1; _oarlock oarlock co oarlock; echo "<${COMPREPLY[*]}>"'
said '<completions>'
