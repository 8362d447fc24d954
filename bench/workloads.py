"""Installed programs, each with a script that gives it real work and prints fixed results.

A script runs in a folder that holds `text` and `binary`. `$BIN` is the folder of the files under
test, and comes first on the search paths for programs and libraries.
"""

from dataclasses import dataclass

from bench.command import ROOT


@dataclass(frozen=True)
class Workload:
    script: str
    programs: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # Among those that the first program loads.
    wine_modules: tuple[str, ...] = ()  # Relative to Wine's library folder.


_COREUTILS = """
sort text | uniq -c | sort -k1,1nr -k2 | head -n 200
cut -d' ' -f2 text | sort -g | tail -n 50 | tac | nl | paste - - | expand
tr a-m N-Z <text | fold -w 37 | fmt -w 60 | wc
for sum in md5sum sha1sum sha256sum sha512sum b2sum cksum; do $sum text binary; done
base64 binary | base64 -d | od -A x -t x2z -t f8 -N 4096
seq 1000000007 1000000100 | factor
seq -f %.3e 1 0.37 9; seq 1000 77777 999999 | numfmt --to=iec
shuf --random-source=binary -n 30 text
sort text >sorted; head -n 99 sorted | join - sorted | comm -3 - /dev/null | cksum
date -u -d '2001-02-03 04:05:06 + 1000 days' '+%A %F %T %j'; expr 123456789 '*' 987654321
mkdir parts; split -n 5 binary parts/; cp -r parts copy; ls -R copy; cat copy/* | dd status=none |
  cksum; stat -c '%n %s' copy/*; rm -r parts copy
"""
_COREUTILS_PROGRAMS = """sort uniq head cut tail tac nl paste expand tr fold fmt wc md5sum sha1sum
sha256sum sha512sum b2sum cksum base64 od seq factor numfmt shuf join comm date expr mkdir split cp
ls cat dd stat rm"""

# Through a pipe, or gzip would store the time of the file.
_COMPRESS = """
for options in {options}; do for file in text binary; do
  cat $file | {tool} $options >packed; cksum packed; {tool} -d <packed | cmp - $file
done; done
head -c 999 packed | {tool} -d 2>/dev/null >partial || echo refused
"""

_SQLITE = """
sqlite3 data.db <<'SQL'
create table t(id integer primary key, name text, score real, grp int);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 30000)
  insert into t select i, printf('%x-%d', i * 2654435761 % 99991, i % 77), i % 997 / 7.0, i % 31
  from n;
create index by_name on t(name); analyze;
select grp, count(*), sum(score), max(name) from t group by grp order by 3 desc;
select id, rank() over (partition by grp order by score) from t order by name, id limit 50;
select count(*) from t a join t b on a.name = b.name where a.name like '%a%-1_';
begin; delete from t where id % 3 = 0; rollback; update t set score = -score where grp < 9; vacuum;
select json_group_array(json_object('n', name, 's', score)) from t where id < 20;
create virtual table words using fts5(name); insert into words select name from t;
select count(*), date('2001-02-03', '+1000 days') from words where words match 'a*';
pragma integrity_check;
SQL
sqlite3 data.db .dump | cksum
"""

# Each mask hides more CPU features: none; SHA and AVX-512; then AVX2, BMI and ADX; then AVX;
# then AES-NI and PCLMULQDQ; then everything.
_OPENSSL = """
key=000102030405060708090a0b0c0d0e0f
for mask in '' '~0:~0xe0230000' '~0:0' '~0x1000000000000000:0' '~0x1200000200000000:0' '0:0'; do
  if [[ $mask ]]; then export OPENSSL_ia32cap=$mask; fi
  for hash in md5 sha1 sha256 sha512 sha3-256 blake2b512 sm3; do openssl dgst -$hash binary; done
  for cipher in aes-256-cbc aes-256-ctr aes-256-cfb camellia-256-cbc chacha20; do
    openssl enc -$cipher -K $key$key -iv $key -in binary -out sealed; cksum sealed
    openssl enc -d -$cipher -K $key$key -iv $key -in sealed | cmp - binary
  done
  openssl mac -cipher AES-128-GCM -macopt hexkey:$key -macopt hexiv:$key -in binary GMAC
  openssl mac -macopt hexkey:$key$key -in binary POLY1305
  for kind in RSA 'EC -pkeyopt group:P-256' 'EC -pkeyopt group:P-384' ED25519; do
    openssl genpkey -quiet -algorithm $kind -out key.pem
    openssl pkeyutl -sign -rawin -inkey key.pem -in text -out signature
    # The installed library is the judge of what the cleaned one signed.
    LD_LIBRARY_PATH= openssl pkeyutl -verify -rawin -inkey key.pem -in text -sigfile signature
    openssl pkeyutl -verify -rawin -inkey key.pem -in text -sigfile signature
  done
done
"""

_PYTHON = f"PYTHONHOME=/usr python3 -B -s '{ROOT}/tests/programs/library_tour.py'"

# The second round makes glibc choose its plain SSE2 routines.
_LIBC = f"""
for hidden in '' -AVX512F,-AVX512VL,-AVX2,-AVX,-FMA,-SSE4_2,-SSSE3,-ERMS; do
  export GLIBC_TUNABLES=glibc.cpu.hwcaps=$hidden
  ({_COREUTILS})
  {_PYTHON}
done
"""

# llvm-objdump leans on the library; the bundled program throws through it and the unwinder.
_LIBSTDCXX = f"""
llvm-objdump -dx binary | cksum
g++ -O2 '{ROOT}/tests/programs/exceptions.cpp' -o throws; ./throws
"""

_WINE = r"""
cat >loop.bat <<'BAT'
@echo off
set /a total=0
for /l %%i in (1,1,40) do set /a total=total*3%%1009+%%i
set name=semantic-nop
if %total% gtr 5 (echo %total% %name:~2,5% %name:nop=op%) else echo small
BAT
cat >sums.js <<'JS'
var squares = [];
for (var i = 0; i < 300; i++) squares.push((i * i % 101).toString(7));
try { null.x; } catch (error) { squares.push("caught"); }
WScript.Echo(squares.sort().join().replace(/(\d)\1/g, "<$1>"), Math.sqrt(2));
JS
wine "$BIN/cmd.exe" /c loop.bat
wine "$BIN/find.exe" 77 text | cksum
wine "$BIN/cabarc.exe" -m mszip N packed.cab text binary; mkdir out
(cd out; wine "$BIN/cabarc.exe" X ../packed.cab; cmp text ../text; cmp binary ../binary)
wine "$BIN/xcopy.exe" /i out again; cksum again/*
wine "$BIN/cscript.exe" //nologo sums.js
"""


def _wine(folder: str) -> Workload:
    names = ("cmd.exe", "find.exe", "cabarc.exe", "xcopy.exe", "cscript.exe")
    return Workload(_WINE, wine_modules=tuple(f"{folder}/{name}" for name in names))


WORKLOADS = {
    "coreutils": Workload(_COREUTILS, tuple(_COREUTILS_PROGRAMS.split())),
    "gzip": Workload(_COMPRESS.format(tool="gzip", options="-1 -6 -9"), ("gzip",)),
    "xz": Workload(
        _COMPRESS.format(tool="xz", options="-0 -6e '--x86 --lzma2 -Csha256' '-T2 -Ccrc32'"),
        ("xz",),
        ("liblzma",),
    ),
    "sqlite3": Workload(_SQLITE, ("sqlite3",), ("libsqlite3",)),
    "python3": Workload(_PYTHON, ("python3",), ("libz", "libexpat")),
    "openssl": Workload(_OPENSSL, ("openssl",), ("libcrypto", "libssl")),
    "libc": Workload(_LIBC, ("python3",), ("libc", "libm")),
    "libstdc++": Workload(_LIBSTDCXX, ("llvm-objdump",), ("libstdc++", "libgcc_s")),
    "wine32": _wine("i386-windows"),
    "wine64": _wine("x86_64-windows"),
}
