#!/usr/bin/env bash
# usage: seeds.sh MALREFINE FOLDER
# Makes the first inputs of each fuzzer, in FOLDER/NAME, from the programs in tests/programs.
set -euo pipefail
malrefine=$(realpath "$1")
programs=$(realpath "$(dirname "$0")/../programs")
mkdir -p "$2"/{ember_json,ember_pe,executable,forest,model,raw,streams,tables,undo,zip}
seeds=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Small files mutate and run faster, so none has a C library or page alignment.
for machine in i686 x86_64; do
  for source in algorithms.c interpreter.c exceptions.cpp; do
    name=$machine-${source%.*}
    clang --target="$machine-linux-gnu" -Os -fPIC -c "$programs/$source" -o code.o
    ld.lld -s -n -shared --eh-frame-hdr -e main code.o -o "$seeds/executable/$name.so"
    clang --target="$machine-linux-gnu" -O1 -fno-pic -c "$programs/$source" -o code.o
    ld.lld -n --unresolved-symbols=ignore-all -e main code.o -o "$seeds/executable/$name.elf"

    llvm-objcopy -O binary -j .text "$seeds/executable/$name.elf" code.bin
    [[ $machine == i686 ]] && choice='\0' || choice='\1'
    { printf '%b' "$choice" && head -c 500 code.bin; } >"$seeds/raw/$name"

    [[ $machine == i686 ]] && dll_machine=i386 || dll_machine=i386:x86-64
    llvm-dlltool -m "$dll_machine" -d "$programs/msvcrt.def" -l imports.lib
    clang --target="$machine-pc-windows-msvc" -Os -c "$programs/$source" -o code.obj
    # The C++ runtime is missing, which does not matter to a file that is never run.
    lld-link /entry:main /export:main /subsystem:console /nodefaultlib /safeseh:no /release \
      /force:unresolved /noimplib code.obj imports.lib "/out:$seeds/executable/$name.exe" \
      >link.log 2>&1 || { cat link.log >&2 && exit 1; }
  done
done

cp "$seeds"/executable/*.exe "$seeds/ember_pe"
for version in 2 3; do
  "$malrefine" features --version "$version" "$seeds/ember_pe" -o "v$version.jsonl" 2>features.log ||
    { cat features.log >&2 && exit 1; }
  split -l 1 "v$version.jsonl" "$seeds/ember_json/v$version-"
done
# Signatures, resources and the rarer tables, which those lack.
PYTHONPATH=$programs/.. python -B - "$seeds/ember_pe" <<'END'
import pathlib, sys
from test_ember_pe_v3 import CASES
for number, (_, content, _) in enumerate(case for cases in CASES for case in cases()):
    pathlib.Path(sys.argv[1], f"v3_{number}").write_bytes(content)
END

# push eax; inc ebx; jmp short +0; dec ebx; pop eax; cmp eax, ebx; ret
printf '\x50\xff\xc3\xeb\x00\xff\xcb\x58\x39\xd8\xc3' >junk
{ printf '\0' && cat junk; } >"$seeds/raw/junk"

"$malrefine" clean --raw x86 junk -o cleaned --undo undo.json 2>clean.log ||
  { cat clean.log >&2 && exit 1; }
{ cat undo.json && printf '\0' && cat cleaned; } >"$seeds/undo/one"
{ cat undo.json undo.json && printf '\0' && cat cleaned; } >"$seeds/undo/two"

for syntax in att intel; do
  llvm-objdump -d -M "$syntax" code.o | sed -n 1,20p >"$seeds/streams/objdump-$syntax"
done
printf '.text:00401000 f proc near ; x\n.text:00401000 F3 A5\trep movsd\n' >"$seeds/streams/ida"
printf 'a\tx\tpush mov je\nb\ty\tpop retn\n' >"$seeds/streams/lines"
printf 'Title\r\nopcodes,label,id\r\n"push,mov",x,a\r\n' >"$seeds/streams/header"
printf 'push\nmovl\nret\n' >"$seeds/streams/words"
printf '"Id","Class"\n"a",1\n' >"$seeds/streams/labels"
printf '\xff\xfen\0o\0p\0' >"$seeds/streams/utf16"
gzip <"$seeds/streams/lines" >"$seeds/streams/gzip"

printf '%s%s%s\0%012d' \
  '{"__metadata__":{"malrefine_model":"1","rows":"1","vocabulary":"[\"mov\",\"odd\"]"},' \
  '"w":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]},' \
  '"b":{"dtype":"U8","shape":[4],"data_offsets":[8,12]}}' 0 >"$seeds/model/small"

cp "$programs/../two_trees.txt" "$seeds/forest/binary"
sed "s/binary/multiclassova/; s/^\(num_class\|num_tree_per_iteration\)=1/\1=2/
  s/^label_index=0/average_output\nmalrefine_format=1\nmalrefine_classes=a%20b %_1/" \
  "$seeds/forest/binary" >"$seeds/forest/ours"

printf 'Title\nsha256,a,b,kind,class\r\n0,1.5,,"x\ny",1\n,,,,\n1,0x10,NA,z,-1\n' >"$seeds/tables/commas"
printf '1,5;2;1.000\n3;4,25;5%%\n' >"$seeds/tables/semicolons"
npy() { printf "\x93NUMPY\1\0\x46\0%-70s%048d" "{'descr': '$1', 'fortran_order': $2, 'shape': ($3), }" 0; }
npy '<f4' False '3, 4' | tee X.npy >"$seeds/tables/floats"
npy '>i2' True '3, 2' >"$seeds/tables/columns"
npy '<U2' False 3, | tee y.npy >"$seeds/tables/texts"
bsdtar --format zip --options zip:compression=store -cf "$seeds/tables/npz" X.npy y.npy

mkdir folder
head -c 600 "$programs/runtime.h" >folder/text
for option in compression=store compression=deflate zip64 encryption=zipcrypt encryption=aes256; do
  bsdtar --format zip --options "zip:$option" --passphrase infected -cf "$seeds/zip/$option" \
    junk folder
done
bsdtar --format zip -cf "$seeds/zip/nested" -C "$seeds/zip" compression=deflate
