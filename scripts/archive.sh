#!/usr/bin/env bash
# Packs the built command into FOLDER, as an archive that runs wherever it is unpacked.
# usage: scripts/archive.sh FOLDER [SUFFIX]    SUFFIX chooses the compression; tar.gz by default
set -euo pipefail
build=$(dirname "$0")/../build
version=$("$build/bin/malrefine" --version)
name=${version/ /-}-linux-x86_64
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cmake --install "$build" --component command --prefix "$stage/$name" >/dev/null
archive=$name.${2:-tar.gz}
tar --create --auto-compress --sort=name --owner=0 --group=0 --file "$stage/$archive" \
  --directory "$stage" "$name"
mkdir -p "$1"
mv "$stage/$archive" "$1/"
echo "$1/$archive"
