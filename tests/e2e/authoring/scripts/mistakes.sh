# shellcheck shell=bash
for name in Upper ../outside 1st 'two words' ''; do
    exits_with 1 oarlock new "$name"
    said 'cannot name a plugin'
done
mkdir taken
echo mine >taken/Cargo.toml
exits_with 1 oarlock new taken
said 'exists already'
[[ $(cat taken/*) == mine ]]
exits_with 1 oarlock build
said 'oarlock new NAME'

oarlock=$(command -v oarlock)
for pair in rust:cargo python:python3 typescript:node; do
    oarlock new "in-${pair%:*}" --lang "${pair%:*}"
    exits_with 1 env PATH="$PWD/taken" "$oarlock" build "in-${pair%:*}"
    said "${pair#*:} is not on PATH: install"
done

# A Rust whose library for the target is absent.
mkdir bare
printf '#!/bin/sh\necho /absent\n' | tee bare/cargo >bare/rustc
chmod +x bare/*
exits_with 1 env PATH="$PWD/bare" "$oarlock" build in-rust
said 'rustup target add wasm32-wasip1'
