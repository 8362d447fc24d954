"""EMBER version 2's records of sound, damaged and hostile PE files.

Every expected value of `cases` is also what the reference gives with LIEF 0.9.0.
"""

import hashlib
import json
import struct
import time

import pytest

from tests.pe_builder import (
    CERTIFICATES,
    CODE,
    DEBUG,
    FAR,
    IMPORTS,
    KERNEL,
    RELOCATIONS,
    RESOURCES,
    SUBDIRECTORY,
    TLS,
    Pe,
    Section,
    words,
)

OPEN_NAME = 0x800  # In no section, so it is its own offset.


def facts(record):
    header = record["header"]
    return {
        **record["general"],
        **header["coff"],
        **header["optional"],
        "entry": record["section"]["entry"],
        "names": [section["name"] for section in record["section"]["sections"]],
        "entropies": [section["entropy"] for section in record["section"]["sections"]],
        "directories": len(record["datadirectories"]),
        "imported": record["imports"],
        "exported": record["exports"],
        "damage": record.get("damage", ""),
    }


@pytest.fixture
def read(run, tmp_path):
    """The facts of each file, from one run of the command."""

    def read(*files):
        for index, content in enumerate(files):
            (tmp_path / f"{index}.exe").write_bytes(content)
        names = (f"{index}.exe" for index in range(len(files)))
        run("features", "--version", 2, *names, "-o", "raw.jsonl")
        records = map(json.loads, (tmp_path / "raw.jsonl").read_text().splitlines())
        by_hash = {record["sha256"]: facts(record) for record in records}
        return [by_hash[hashlib.sha256(content).hexdigest()] for content in files]

    return read


def header_cases():
    plain = Pe().build()
    yield "PE32", plain, dict(machine="I386", magic="PE32", vsize=0x2000, directories=15, damage="")
    yield "PE32+", Pe(bits=64).build(), dict(machine="AMD64", magic="PE32_PLUS")
    yield "ARM64 has no name", Pe(bits=64, machine=0xAA64).build(), dict(machine="???")
    yield "the count is ignored", Pe(directory_count=2).build(), dict(directories=15)
    yield "text", b"plain text", dict(machine="", size=10, damage="not a PE file")
    yield "DOS", plain[:100], dict(magic="", damage="no PE header")
    yield "ROM", Pe(magic=0x107).build(), dict(magic="", damage="neither PE32 nor PE32+")
    cut = "the headers are cut short"
    yield "cut in the fixed header", plain[:247], dict(magic="", damage=cut)
    yield "cut after it", plain[:248], dict(magic="PE32", directories=0, names=[], damage=cut)
    yield "cut in the section table", plain[:415], dict(directories=15, names=[], damage=cut)


def two_entropies(second):
    return dict(entropies=[0, second])


def section_cases():
    odd = [Section(b"a\0b"), Section(b"\xe9t\xe9"), Section(b"12345678"), Section(b"/4")]
    names = [".text", "a", "\\xe9t\\xe9", "12345678", "/4"]
    yield "names", Pe(sections=odd).build(), dict(names=names, entry=".text", damage="")

    def entropy_of(**place):
        return Pe(sections=[Section(b"s", **place)]).build() + b"abcdefgh"

    yield "by the virtual size", entropy_of(offset=1024, size=8, virtual_size=4), two_entropies(2)
    yield "without one", entropy_of(offset=1024, size=8), two_entropies(3)
    leaves = two_entropies(1) | dict(damage="a section leaves the file")
    yield "cut by the end", entropy_of(offset=1030, size=512), leaves
    yield "its end wraps", entropy_of(offset=1024, size=0xFFFF_FFFF), two_entropies(0)

    low = Pe(image_base=0, entry=1024, sections=[Section(b"low", offset=1024, size=8)])
    yield "the entry is taken for an offset", low.build() + bytes(8), dict(entry="low")


def with_open_name(pe):
    """The file ends in a name without a NUL."""
    return pe.build().ljust(OPEN_NAME, b"\0") + b"open"


def import_cases():
    for bits in 32, 64:
        pe = Pe(bits=bits).put_imports(KERNEL, (b"WS2_32.dll", [99, 100]), (KERNEL[0], [b"", 5]))
        listed = {
            "KERNEL32.dll": ["Sleep", "", "ordinal5"],
            "WS2_32.dll": ["ordinal99", "ordinal100"],
        }
        yield "only known ordinals count", pe.build(), dict(imported=listed, imports=3, damage="")

    pe = Pe().put_imports((b"abc", [b"f"]), (b"ab\xe9.dll", [b"f"]), (b"a.dll", [b"\xe9" * 3000]))
    yield "odd names", pe.build(), dict(imported={"a.dll": ["\\xe9" * 2500]}, imports=1)

    pe = Pe()
    pe.put_directory(IMPORTS, bytes(4) + pe.descriptor(b"a.dll", [b"f", b"g"])[4:] + bytes(20))
    yield "no lookup table", pe.build(), dict(imported={"a.dll": ["f"]})

    pe = Pe()
    thunks = pe.put(words(OPEN_NAME - 2, 0))
    broken = words(thunks, 0, 0, pe.put(b"b.dll\0"), thunks)
    pe.put_directory(IMPORTS, pe.descriptor(*KERNEL) + broken + pe.descriptor(b"c.dll", [1]))
    kept = dict(imported={"KERNEL32.dll": ["Sleep"]}, imports=0)
    yield "open name", with_open_name(pe), kept | dict(damage="an imported name leaves the file")

    pe = Pe(sections=[Section(b"over", 0x1000, 0x1000, 0, 512)]).put_imports(KERNEL)
    yield "the first section wins", pe.build(), dict(imports=1)


def export_cases():
    def exporting(*tables):
        return with_open_name(Pe().put_exports(*tables))

    sound = exporting([0x1000, b"k.Sleep", 0x1004], [b"b", b"", b"a"], [0, 1, 1])
    yield "forwarders come first", sound, dict(exported=["k.Sleep", "b", "a"], exports=3, damage="")
    stray = exporting([1, 2, 3], [b"a", b"b", b"c"], [0, 3, 1])
    yield "a stray ordinal ends the list", stray, dict(exported=["a"])
    none = dict(exported=[], exports=0, damage="the export table is unreadable")
    yield "more names than functions", exporting([1], [b"a", b"b"], [0, 0]), none
    yield "open name", exporting([1, 2], [b"a", OPEN_NAME], [0, 1]), none
    yield "a name past the end", exporting([1, 2], [FAR, b"a"], [0, 1]), dict(exported=["a"])


def resource_directory(*targets):
    entries = b"".join(words(1, target) for target in targets)
    return struct.pack("<14xH", len(targets)) + entries


def directory_cases():
    for index, key in (DEBUG, "has_debug"), (TLS, "has_tls"), (RESOURCES, "has_resources"):
        yield "in a section", Pe().put_directory(index, bytes(40)).build(), {key: 1, "damage": ""}
        yield "in the headers", Pe(directories={index: (64, 40)}).build(), {key: 0}

    for size in 8, 9:
        signed = Pe(directories={CERTIFICATES: (1024, size)}).build() + bytes(8)
        yield "a signature need only fit", signed, dict(has_signature=size == 8)

    pe = Pe().put_directory(RELOCATIONS, words(0x1000, 496).ljust(496, b"\0"))
    yield "relocations end the file", pe.build(), dict(has_relocations=0, damage="")
    yield "something follows them", pe.build() + bytes(8), dict(has_relocations=1)

    def resources(tree):
        return Pe().put_directory(RESOURCES, tree).build()

    missing = dict(has_resources=0, damage="the resource table leaves the file")
    nested = resource_directory(SUBDIRECTORY | 24) + resource_directory(FAR)
    yield "a data entry is missing", resources(nested), missing
    loop = resource_directory(SUBDIRECTORY, FAR)
    yield "it is reached after one round of a loop", resources(loop), missing
    astray = Pe().put_directory(RESOURCES, nested).put_directory(TLS, words(0, 0, 0, FAR, 0, 0))
    yield "missing TLS callbacks hide it", astray.build(), dict(has_resources=1)
    hidden = resource_directory(32, FAR) + words(FAR, 1, 0, 0)
    yield "missing data hides it", resources(hidden), dict(has_resources=1)


def symbol_cases():
    def with_symbols(count, table):
        return Pe(symbol_table=(1024, count)).build() + table

    def symbol(name, auxiliary=0):
        return struct.pack("<8s9xB", name, auxiliary) + bytes(18 * auxiliary)

    yield "auxiliary", with_symbols(4, symbol(b"a", 2) + symbol(b"b")), dict(symbols=2, damage="")
    leaves = dict(symbols=3, damage="the symbol table leaves the file")
    yield "a huge count", with_symbols(0xFFFF_FFFF, symbol(b"a") * 3), leaves
    unparsed = dict(magic="", names=[], damage="a symbol's name leaves the file")
    yield "open name", with_symbols(1, symbol(words(0, 4)) + words(8) + b"open"), unparsed


@pytest.mark.parametrize(
    "cases",
    [header_cases, section_cases, import_cases, export_cases, directory_cases, symbol_cases],
)
def test_odd_files_give_what_the_reference_gives(read, cases):
    reasons, files, wanted = zip(*cases(), strict=True)
    for why, found, want in zip(reasons, read(*files), wanted, strict=True):
        assert {key: found[key] for key in want} == want, why


def shared_thunks():
    pe = Pe()
    return pe.put_directory(IMPORTS, pe.descriptor(b"a.dll", [1] * 20_000) * 20_000), "imports"


def long_library():
    return Pe().put_imports((b"a" * 200_000, [1] * 50_000)), "imports"


def shared_export_name():
    pe = Pe()
    name = pe.put(b"a" * 10_000 + b"\0")
    return pe.put_exports([1] * 60_000, [name] * 60_000, [0] * 60_000), "exports"


def overlapping_resource_directories():
    """The same words serve as entries, as data entries and as the headers of large directories."""
    root = resource_directory(*(SUBDIRECTORY | 1024 + 8 * index for index in range(100)))
    tree = root.ljust(1024, b"\0") + words(1, 0x8000) * 40_000
    return Pe().put_directory(RESOURCES, tree), "resources"


@pytest.mark.parametrize(
    "hostile", [shared_thunks, long_library, shared_export_name, overlapping_resource_directories]
)
def test_a_table_that_multiplies_the_file_is_cut_and_marked(read, tmp_path, hostile):
    pe, things = hostile()
    content = pe.build()
    (found,) = read(content)
    assert found["damage"] == f"too many {things} to read them all"
    assert (tmp_path / "raw.jsonl").stat().st_size < 2**20 + 17 * len(content)


def test_overlapping_sections_are_all_read_quickly(read):
    count = 20_000
    sections = [Section(b"s", 0x10_0000 + n, 1 << 22, n, 1 << 22, CODE) for n in range(count)]
    pe = Pe(sections=sections).put_imports((b"a.dll", [b"f"] * count))
    start = time.monotonic()
    (found,) = read(pe.build().ljust(1 << 23, b"x"))
    assert time.monotonic() - start < 20  # Counting each section's bytes anew would read 80 GB.
    assert (len(found["names"]), found["imports"], found["damage"]) == (count + 1, count, "")
