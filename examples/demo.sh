#!/usr/bin/env bash
# Builds the example with and without junk, cleans the first, and shows that nothing else changed.
# usage: examples/demo.sh PROGRAM FOLDER
set -euo pipefail
malrefine=$(realpath "$1")
source=$(realpath "$(dirname "$0")/checksum.c")
mkdir -p "$2" && cd "$2"

malrefine() { "$malrefine" "$@"; }
show() { printf '\n$ %s\n' "$*" && "$@"; }
stream() { malrefine opcodes --refined "$1" | cut -f 3; }

gcc -O2 "$source" -o padded
gcc -O2 -DNO_JUNK "$source" -o plain

show malrefine scan padded
show malrefine clean padded -o cleaned --undo undo.json
show ./padded
show ./cleaned
show malrefine restore cleaned --undo undo.json -o restored

echo
cmp <(./padded) <(./cleaned)
echo "The cleaned copy prints the same as the original."
cmp padded restored
echo "The restored copy equals the original, bit for bit."
cmp <(stream padded) <(stream plain)
echo "The refined opcode stream equals that of a build without junk."
