#!/usr/bin/env bash
# usage: run.sh BUILD_DIR SECONDS [NAME…]
# Runs each fuzzer, or those named, for SECONDS. What they learn stays in BUILD_DIR/corpus for the
# next run. An input that fails is saved in BUILD_DIR/failures: pass it to its fuzzer to repeat it.
set -euo pipefail
here=$(dirname "$0")
build=${1:?usage: run.sh BUILD_DIR SECONDS [NAME…]}
seconds=${2:?usage: run.sh BUILD_DIR SECONDS [NAME…]}
names=("${@:3}")
((${#names[@]})) || names=(executable raw zip undo streams tables model forest ember_pe ember_json)
declare -A longest=([executable]=32768 [raw]=512 [zip]=4096 [undo]=2048 [streams]=1024 [model]=1024)
longest[tables]=1024
longest[ember_pe]=16384
longest[forest]=2048
longest[ember_json]=16384

"$here/seeds.sh" "$here/../../build/bin/malrefine" "$build/seeds"
export UBSAN_OPTIONS=print_stacktrace=1
status=0
for name in "${names[@]}"; do
  mkdir -p "$build/corpus/$name" "$build/failures"
  log=$build/fuzz_$name.log
  if "$build/bin/fuzz_$name" -max_total_time="$seconds" -max_len="${longest[$name]}" -timeout=20 \
    -artifact_prefix="$build/failures/$name-" \
    "$build/corpus/$name" "$build/seeds/$name" 2>"$log"; then
    echo "$name: $(tail -n 1 "$log")"
  else
    tail -n 60 "$log" >&2
    echo "$name: failed; the whole log is $log" >&2
    status=1
  fi
done
exit "$status"
