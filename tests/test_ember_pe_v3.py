"""EMBER version 3's records of sound, damaged and hostile PE files.

Every expected value of `CASES` but `damage` is also what the reference gives. Where that picks
one of two fitting warnings at random, they hold the more specific.
"""

import json
import struct
import time

import pytest

from tests.pe_builder import (
    BOUND_IMPORTS,
    CERTIFICATES,
    CODE,
    DEBUG,
    DELAY_IMPORTS,
    EXCEPTIONS,
    EXPORTS,
    FAR,
    IMPORTS,
    KERNEL,
    LOAD_CONFIG,
    RELOCATIONS,
    RESOURCES,
    SUBDIRECTORY,
    TLS,
    Pe,
    Section,
    padded,
    words,
)

WRITABLE_CODE = CODE | 0x8000_0000


def facts(record):
    sections = record["section"].get("sections", [])
    return {
        "is_pe": record["general"]["is_pe"],
        **record["header"].get("coff", {}),
        **record["authenticode"],
        **next(iter(record["datadirectories"]), {}),
        **{key: record[key] for key in ("imports", "exports", "richheader")},
        "directories": len(record["datadirectories"][1:]),
        "entry": record["section"].get("entry"),
        "names": [section["name"] for section in sections],
        "overlay": record["section"].get("overlay", {}).get("size"),
        # These files are mostly padding, so nearly all have a dominant byte.
        "warns": [key for key in record["pefilewarnings"] if key != "Byte 0x..."],
        "damage": record.get("damage", ""),
    }


def differences(found, wanted):
    """`warns` has a fragment of each key that must be raised, in order. No other may be."""
    wanted = {"warns": [], **wanted}
    if len(wanted["warns"]) == len(found["warns"]):
        pairs = zip(wanted["warns"], found["warns"], strict=True)
        wanted["warns"] = [key if fragment in key else fragment for fragment, key in pairs]
    return {key: (found[key], value) for key, value in wanted.items() if found[key] != value}


@pytest.fixture
def read(run, tmp_path):
    """The facts of each file, from one run of the command."""

    def read(*files):
        names = [f"{index:03}.exe" for index in range(len(files))]
        for name, content in zip(names, files, strict=True):
            (tmp_path / name).write_bytes(content)
        run("features", "--version", 3, *names, "-o", "raw.jsonl")
        return [facts(json.loads(line)) for line in (tmp_path / "raw.jsonl").open()]

    return read


def pointing(index, address=FAR, size=40, **options):
    return Pe(directories={index: (address, size)}, **options).build()


def cut(pe, address):
    """The file, ending where `address` lies."""
    return pe.build()[: pe.offset_of(address)]


def header_cases():
    plain = Pe().build()
    yield "sound", plain, dict(is_pe=1, entry=".text", directories=16, overlay=0, damage="")
    yield "overlay", plain + b"more", dict(overlay=4)
    yield "ARM64", Pe(bits=64, machine=0xAA64).build(), dict(machine="IMAGE_FILE_MACHINE_ARM64")
    yield "text", b"plain text", dict(is_pe=0, damage="")
    yield "DOS", plain[:100], dict(is_pe=0, damage="no PE header")
    yield "68 optional bytes", plain[: 152 + 68], dict(is_pe=0, damage="the headers are cut short")
    warns = ["No data in the file", "lies outside the sections", "Corrupt header"]
    yield "69 optional bytes", plain[: 152 + 69], dict(is_pe=1, directories=0, warns=warns)
    yield "half a section", plain[:400], dict(is_pe=0, damage="the section table is cut short")
    yield "unknown magic", Pe(magic=7).build(), dict(is_pe=1, warns=["Invalid type"])
    yield "17 directories", Pe(directory_count=17).build(), dict(warns=["NumberOfRvaAndSizes"])
    warns = ["lies outside the sections", "SizeOfHeaders"]
    yield "no entry point", Pe(entry=0).build(), dict(entry=".text", warns=warns, damage="")
    key = 0x1234_5678
    rich = words(0x536E_6144 ^ key, key, key, key, 5 ^ key, 9 ^ key) + b"Rich" + words(key)
    yield "Rich", Pe(stub=bytes(64) + rich).build(), dict(richheader=[5, 9])
    wanted = dict(richheader=[0, 0, 5, 9], warns=["Rich Header is not"])
    yield "late Rich", Pe(stub=bytes(72) + rich).build(), wanted
    yield "unaligned Rich", Pe(stub=bytes(66) + rich + bytes(6)).build(), dict(richheader=[])


def section_cases():
    def having(*sections):
        return Pe(sections=list(sections)).put_imports(KERNEL).build()

    yield "by address", having(Section(b"LOW", 0)), dict(names=["low", ".text"])
    names = [b"\0A\0B", b"\xffX\xc3", "ÉİЖ".encode(), "ΣΣ.".encode()]
    odd = having(*(Section(name, 0x2000) for name in names))
    yield "odd names", odd, dict(names=[".text", "a\0b", "x", "éi\u0307ж", "\u03c3ς."])
    wanted = dict(warns=["SizeOfRawData is larger"], damage="a section is cut short")
    yield "cut short", Pe().build()[:-1], wanted
    warns = ["beyond the end", "multiple of FileAlignment", "larger than", "Too many warnings"]
    yield "three faults", having(Section(b"a", offset=FAR + 1)), dict(names=[".text"], warns=warns)
    yield "zero header", having(Section(b"", flags=0)), dict(names=[".text"], warns=["null-bytes"])
    yield "huge", having(Section(b"a", 0x2000, 1 << 29)), dict(warns=["Suspicious value"])
    wanted = dict(warns=["Suspicious flags"], damage="")
    yield "writable code", having(Section(b"a", flags=WRITABLE_CODE)), wanted
    yield "writable PAGE", having(Section(b"PAGE", flags=WRITABLE_CODE)), dict(is_pe=0)
    many = Pe(sections=[Section(b"a", 0x2000)] * 2048).build()
    yield (
        "2049 sections",
        many,
        dict(names=[".text"] + ["a"] * 2047, warns=["SizeOfHeaders", "Too many sections"]),
    )


def delay_descriptor(pe, functions, base=0):
    thunks = pe.put_thunks(functions) + base
    return words(0 if base else 1, pe.put(b"late.dll\0") + base, 0, thunks, thunks, 0, 0, 0)


def import_cases():
    def importing(*libraries, bits=32):
        return Pe(bits=bits).put_imports(*libraries).build()

    def with_thunks(*thunks, index=IMPORTS):
        pe = Pe()
        table, name = pe.put(words(*thunks, 0)), pe.put(b"a.dll\0")
        fields = (table, 0, 0, name, table) if index == IMPORTS else (1, name, 0, table, table)
        return pe.put_directory(index, words(*fields) + bytes(44)).build()

    libraries = (b"WS2_32.dll", [1, 116, 999]), (b"My.dll", [7, 0, b"a b", b"f"]), (b"a b", [b"g"])
    imports = {
        "WS2_32.dll": ["accept", "WSACleanup", "ord999"],
        "My.dll": ["My.dll:ordinal7", "f"],
        "*invalid*": ["g"],
    }
    for bits in 32, 64:
        yield f"imports, {bits} bits", importing(*libraries, bits=bits), dict(imports=imports)
    repeated = importing((b"a", [b"f"]), (b"a", [b"g"]))
    yield "a repeat replaces", repeated, dict(imports={"a": ["g"]})
    packed = importing((b"k", [b"LoadLibraryA", b"GetProcAddress"]))
    yield "a packer's", packed, dict(warns=["typical of packed"], damage="")
    wanted = dict(imports={}, warns=["Damaged Import", "Too many errors parsing the import"])
    yield "six empty", importing(*[(b"a", [])] * 6, KERNEL), wanted
    wanted = dict(imports={"a": ["a:ordinal1"] * 8193}, warns=["Excessive number"], damage="")
    yield "the allowance", importing((b"a", [1] * 9000)), wanted
    wanted = dict(warns=["import directory at RVA"], damage="the imports are damaged")
    yield "unmapped", pointing(IMPORTS), wanted
    yield "unmapped name", with_thunks(FAR), dict(imports={}, warns=["Invalid Import data"])
    yield "own table", with_thunks(0x1010), dict(warns=["Damaged Import", "overlaps with THUNK"])
    yield "15 repeats", with_thunks(*[0x1000] * 16), dict(warns=["Damaged Import"])
    yield "wide ordinal", with_thunks(0x8001_0001), dict(warns=["Damaged Import"])
    yield "void delay", with_thunks(FAR, index=DELAY_IMPORTS), dict(warns=["import directory..."])
    yield "unmapped delay", pointing(DELAY_IMPORTS), dict(warns=["Delay import directory at RVA"])
    for base in 0, 0x40_0000:
        pe = Pe()
        pe.put_directory(DELAY_IMPORTS, delay_descriptor(pe, [b"f"], base) + bytes(32))
        yield f"delay imports from {base:#x}", pe.build(), dict(imports={}, damage="")
    pe = Pe().put_imports((b"a", [1] * 4094))
    pe.put_directory(DELAY_IMPORTS, delay_descriptor(pe, [1] * 9) + bytes(32))
    yield "one allowance", pe.build(), dict(warns=["too many imported", "Excessive number"])
    bound = struct.pack("<IHHIHH8x", 1, 24, 1, 1, 24, 0) + b"a.dll\0\0\0"
    yield "bound", pointing(BOUND_IMPORTS, 64, stub=padded(bound, 64)), dict(damage="")
    yield "bound outside", pointing(BOUND_IMPORTS), dict(warns=["Corrupt header", "Bound Imports"])
    yield "bound overlay", pointing(BOUND_IMPORTS, 1024) + bound, dict(warns=["BOUND_IMPORT_DESC"])


def export_cases():
    def exporting(*tables):
        return Pe().put_exports(*tables).build()

    mixed = exporting([1, 0, 2, b"other.g"], [b"f", b"forwarded"], [2, 3])
    yield "exports", mixed, dict(exports=["f", "forwarded", "ordinal1"], damage="")
    wanted = dict(exports=["f", "ordinal2"], warns=["AddressOfNames"])
    yield "invalid name", exporting([1, 2], [b"f", b"a b"], [0, 1]), wanted
    wanted = dict(exports=[], damage="an export's ordinal is outside its table")
    yield "ordinal outside", exporting([1], [b"f", b"g"], [0, 1]), wanted
    yield "four unmapped names", exporting([1], [FAR] * 4, [0] * 4), dict(exports=["ordinal1"])
    yield "five", exporting([1], [FAR] * 5, [0] * 5), dict(warns=["AddressOfNames"])
    wanted = dict(exports=["f"] * 10, warns=["...Assuming corrupt."])
    yield "11 copies", exporting([1], [b"f"] * 11, [0] * 11), wanted
    wanted = dict(exports=[f"ordinal{n + 1}" for n in range(120)], warns=["...Assuming corrupt."])
    yield "121 copies", exporting([1] * 121, [], []), wanted
    names = [f"f{n}" for n in range(8193)]
    many = exporting([1], [name.encode() for name in names], [0] * 8193)
    yield "8193 names", many, dict(exports=names[:-1], warns=["symbol entries"], damage="")
    wanted = dict(warns=["ordinal entries"], damage="")
    yield "8193 addresses", exporting(range(1, 8194), [], []), wanted
    yield "unmapped exports", pointing(EXPORTS), dict(warns=["export directory at RVA"])


def directory(*entries):
    return struct.pack("<12xHH", 0, len(entries)) + b"".join(words(*entry) for entry in entries)


def version_block(key, value=b"", children=b""):
    body = padded(bytes(6) + f"{key}\0".encode("utf-16le"), 4)[6:] + padded(value, 4) + children
    return struct.pack("<3H", 6 + len(body), len(value), 1) + body


def resource_cases():
    def tree(content):
        return Pe().put_directory(RESOURCES, content).build()

    def resource(kind, content=b"", address=None):
        pe = Pe()
        path = directory((kind, SUBDIRECTORY | 24)) + directory((1, SUBDIRECTORY | 48))
        data = words(address or pe.put(content), len(content), 0, 0)
        return pe.put_directory(RESOURCES, path + directory((0, 72)) + data).build()

    def version(children, key="VS_VERSION_INFO"):
        return resource(16, version_block(key, bytes(52), children))

    def straddling(content, inside):
        """Only the first bytes of the version have addresses; the rest is overlay."""
        file = resource(16, bytes(400), address=0x1200 - inside)
        file = file.replace(words(0x1200 - inside, 400), words(0x1200 - inside, len(content)))
        return file[:-inside] + content

    table = version_block("040904b0", children=version_block("Name", b"a\0\0\0"))
    variables = version_block("VarFileInfo", children=version_block("Translation", bytes(4)))
    children = version_block("StringFileInfo", children=table) + variables
    yield "version", version(children), {}
    whole = version_block("VS_VERSION_INFO", bytes(52), children)
    for inside, warns in {
        4: ["read VS_VERSION_INFO", "Invalid VS_VERSION_INFO"],
        92: ["read StringFileInfo"],
        128: ["read StringFileInfo", "read StringTable string"],
        152: ["read StringFileInfo", "StringTable Key"],
        172: ["read StringFileInfo"],
        208: ["VarFileInfo Var"],
    }.items():
        yield f"{inside} bytes of a version", straddling(whole, inside), dict(warns=warns)
    yield "childless", version(b""), dict(warns=["Corrupt header", "StringFileInfo/"], damage="")
    yield "no tables", version(version_block("StringFileInfo")), dict(warns=["Corrupt header"])
    yield "wrong key", version(b"", key="VS"), dict(warns=["Invalid VS_VERSION_INFO"])
    yield "unmapped version", resource(16, address=FAR), dict(warns=["read OffsetToData"])
    yield "unmapped strings", resource(6, address=FAR), dict(warns=["RT_STRING"])
    yield "unmapped icon", resource(3, address=FAR), {}
    wanted = dict(warns=["Can't read"], damage="the resources are damaged")
    yield "unmapped tree", pointing(RESOURCES), wanted
    yield "unmapped leaf", tree(directory((1, FAR))), dict(warns=["directory data entry"])
    yield "a cycle", tree(directory((1, SUBDIRECTORY))), {}
    chain = b"".join(directory((1, SUBDIRECTORY | 24 * (n + 1))) for n in range(33))
    yield "33 levels", tree(chain[:-24] + directory()), {}
    yield "34 levels", tree(chain + directory()), dict(warns=["Excessively nested"])
    yield "4097 entries", tree(directory(*[(1, 0)] * 4097)), dict(warns=["directory contains"])
    wide = directory(*[(1, SUBDIRECTORY | 4112)] * 512) + directory(*[(1, 0)] * 512)
    yield "shared subtrees", tree(wide), dict(warns=["file contains at least"])
    yield "large", tree(directory((1, 32), (2, 32)) + words(0, FAR)), dict(warns=["Resource size"])
    named = directory((SUBDIRECTORY | 32, 0), (SUBDIRECTORY | 34, 0)) + words(2)
    last = directory((SUBDIRECTORY | 494, 0)).ljust(494, b"\0") + b"\1\0"
    yield "a name without its text", tree(last), dict(warns=["Failed rendering"])
    yield "names overlap", tree(named), dict(warns=["names overlap"])


def relocation_cases():
    def relocating(content):
        return Pe().put_directory(RELOCATIONS, content).build()

    def dynamic(entries, bits=32, size=0, version=1):
        pe, field = Pe(bits=bits), 136 if bits == 32 else 224
        config = bytearray(words(size or field + 8) + bytes(316))
        config[field : field + 6] = struct.pack("<IH", 16 + len(config), 1)
        pe.put_directory(LOAD_CONFIG, config).put(words(version, len(entries)) + entries)
        return pe

    block, repeat = words(0x1000, 12, 0x3008_3004), words(0x1000, 12, 0x3004_3004)
    yield "relocations", relocating(block * 2), dict(has_relocs=1)
    yield "a repeat", relocating(repeat), dict(has_relocs=1, warns=["Overlapping"], damage="")
    yield "far page", relocating(words(FAR, 8)), dict(has_relocs=0, warns=["VirtualAddress outs"])
    yield "long block", relocating(block + words(0, FAR)), dict(has_relocs=1, warns=["too large"])
    yield "unmapped block", pointing(RELOCATIONS), dict(has_relocs=0, warns=["Can't read"])
    yield "dynamic", dynamic(words(6, 12) + block).build(), dict(has_dynamic_relocs=1)
    yield "dynamic 64", dynamic(words(4, 0, 12) + block, 64).build(), dict(has_dynamic_relocs=1)
    yield "a prologue", dynamic(words(1, 12) + block).build(), dict(has_dynamic_relocs=0)
    yield "old config", dynamic(words(6, 0), size=128).build(), dict(has_dynamic_relocs=0)
    yield "odd config", dynamic(words(6, 0), size=129).build(), dict(has_dynamic_relocs=1)
    yield "half the fields", dynamic(b"", size=136).build(), dict(is_pe=0)
    yield "version 2", dynamic(b"", version=2).build(), dict(warns=["No parsing available"])
    overrides = words(7, 52, 32, 0, 0, 4, 12, 0x1000) + block + words(1, 8, 0, 0)
    yield "overrides", dynamic(overrides).build(), dict(has_dynamic_relocs=1)
    for size, key in (8, "override header"), (12, "override info"), (44, "bdd info"), (52, "bdd d"):
        wanted = dict(has_dynamic_relocs=1, warns=["larger than file", "Corrupt header", key])
        yield f"short {key}", cut(dynamic(overrides), 0x1158 + size), wanted
    yield "unmapped config", pointing(LOAD_CONFIG), dict(warns=["Invalid LOAD_CONFIG"])


def runtime_cases():
    def unwinding(info, uses=1, machine=0):
        pe = Pe(bits=64, machine=machine)
        table = words(0x1000, 0x1008, pe.put(info)) * uses
        return pe.put_directory(EXCEPTIONS, table).build()

    def debugging(kind, size, content=b"RSDS"):
        pe = Pe()
        entry = words(0, 0, 0, kind, size, 0, pe.offset_of(pe.put(content)))
        return pe.put_directory(DEBUG, entry).build()

    yield "operands are not codes", unwinding(bytes([1, 0, 4, 0, 0, 0x11, 0, 7, 0, 7, 0, 2])), {}
    yield "unknown code", unwinding(bytes([1, 0, 1, 0, 0, 7])), dict(warns=["Unknown UNWIND_CODE"])
    yield "no operand", unwinding(bytes([1, 0, 1, 0, 0, 5])), dict(warns=["Failed to process"])
    yield "version 3", unwinding(bytes([3])), dict(warns=["Unsupported version"])
    yield "not for ARM64", unwinding(bytes([3]), machine=0xAA64), {}
    yield "chained", unwinding(words(0x21, 0x1000)), {}
    yield "shared", unwinding(words(0x21, 0x1000), 2), dict(warns=["Failed parsing"], damage="")
    yield "orphan", unwinding(words(0x21, 0x1001)), dict(warns=["FunctionEntry of UNWIND_INFO"])
    yield "CodeView", debugging(2, 30), {}
    yield "short CodeView", debugging(2, 23), dict(warns=["Corrupt header"])
    yield "short flags", debugging(20, 3), dict(is_pe=0, damage="a debug entry is cut short")
    yield "unmapped debug", pointing(DEBUG), dict(warns=["Invalid debug"])
    yield "unmapped TLS", pointing(TLS), dict(warns=["Invalid TLS"])
    yield "TLS comes after a missing entry", pointing(TLS, directory_count=9), {}


def der(tag, *parts):
    content = b"".join(parts)
    length = b"\x83" + len(content).to_bytes(3) if len(content) > 127 else bytes([len(content)])
    return bytes([tag]) + length + content


def sequence(*parts):
    return der(0x30, *parts)


def oid(digits):
    return der(6, bytes.fromhex(digits))


def attribute(kind, *values):
    return sequence(kind, der(0x31, *values))


PKCS, MICROSOFT = "2a864886f70d01", "2b060104018237"
INDIRECT_DATA, TOKEN_INFO = oid(MICROSOFT + "020104"), oid(PKCS + "09100104")
SHA1, SHA224 = sequence(oid("2b0e03021a"), der(5)), sequence(oid("608648016503040204"))
RSA, ONE, DIGEST = sequence(oid(PKCS + "0101"), der(5)), der(2, b"\1"), der(4, bytes(20))
TIME = der(23, b"231114221330Z")  # Ten seconds after the files' time stamp.


def name(text, tag=12):
    return sequence(der(0x31, sequence(oid("550403"), der(tag, text))))


def certificate(subject, issuer, *extensions, algorithm=RSA):
    key = sequence(algorithm, der(3, b"\0", sequence(ONE, ONE)))
    body = ONE, RSA, issuer, sequence(TIME, TIME), subject, key, der(0xA3, sequence(*extensions))
    return sequence(sequence(*body), RSA, der(3, b"\0"))


def signer(kind, signed=b"", unsigned=b"", digest=SHA1):
    required = attribute(oid(PKCS + "0903"), kind) + attribute(oid(PKCS + "0904"), DIGEST)
    attributes = der(0xA0, required, signed), RSA, DIGEST, der(0xA1, unsigned)
    return sequence(ONE, sequence(name(b"root"), ONE), digest, *attributes)


def signed_data(version, kind, content, *rest):
    body = sequence(der(2, version), der(0x31, SHA1), sequence(kind, der(0xA0, content)), *rest)
    return sequence(oid(PKCS + "0702"), der(0xA0, body))


def signature(*, certificates=(), kind="0f", signers=1, **options):
    content = sequence(sequence(oid(MICROSOFT + "0201" + kind), sequence()), sequence(SHA1, DIGEST))
    rest = der(0xA0, *certificates), der(0x31, signer(INDIRECT_DATA, **options) * signers)
    return signed_data(b"\1", INDIRECT_DATA, content, *rest)


def nested(*signatures):
    return attribute(oid(MICROSOFT + "020401"), *signatures)


def signed(*signatures, revision=0x200):
    records = (struct.pack("<IHH", 8 + len(s), revision, 2) + s for s in signatures)
    table = b"".join(padded(record, 8) for record in records)
    return pointing(CERTIFICATES, 1024, len(table)) + table


def signature_cases():
    def program(text):
        return attribute(oid(MICROSOFT + "02010c"), sequence(der(0xA0, text)))

    countersigner = signer(oid(PKCS + "0701"), signed=attribute(oid(PKCS + "0905"), TIME))
    counter = attribute(oid(PKCS + "0906"), countersigner)
    info = sequence(ONE, oid("2a03"), sequence(SHA1, DIGEST), ONE, der(24, b"20231114221325.25Z"))
    stamp = signed_data(b"\3", TOKEN_INFO, der(4, info), der(0x31, signer(TOKEN_INFO)))
    token = attribute(oid(MICROSOFT + "030301"), stamp)
    leaf = certificate(name(b"leaf"), name(b"root"))
    root = certificate(name(b"root"), name("root".encode("utf-16be"), tag=30))

    bare = dict(num_certs=1, empty_program_name=1, no_countersigner=1, parse_error=0)
    yield "unsigned", Pe().build(), dict.fromkeys(bare, 0)
    yield "bare", signed(signature()), bare
    yield "indefinite length", signed(b"\x30\x80" + signature()[5:] + bytes(2)), bare
    yield "named", signed(signature(signed=program(der(0x80)))), dict(empty_program_name=0)
    wanted = dict(chain_max_depth=2, self_signed=0)
    yield "root last", signed(signature(certificates=[leaf, root])), wanted
    yield "root first", signed(signature(certificates=[root, leaf])), dict(self_signed=1)
    unreadable = certificate(name(b"\xff"), name(b"root"))
    yield "bad name last", signed(signature(certificates=[root, unreadable])), bare
    wanted = dict(num_certs=1, chain_max_depth=2, parse_error=1)
    yield "bad name first", signed(signature(certificates=[unreadable, root]), signature()), wanted
    usage = sequence(oid("551d25"), der(4, b"\x30\x7f"))
    both = signature(unsigned=counter + nested(signature(unsigned=token)))
    times = dict(latest_signing_time=1_700_000_010, signing_time_diff=5.25)
    yield "nested", signed(both), dict(num_certs=2, no_countersigner=0, **times)
    yield "old revision", signed(signature(), revision=0x100), dict(num_certs=0, parse_error=0)
    yield (
        "cut short",
        signed(signature())[:-8],
        dict(num_certs=0, damage="the signature is cut short"),
    )
    for why, bad in {
        "not ASN.1": b"\x30\x7fshort",
        "another content": signature(kind="15"),
        "a bad extension": signature(certificates=[certificate(sequence(), sequence(), usage)]),
        "an unknown key": signature(
            certificates=[certificate(sequence(), sequence(), algorithm=SHA1)]
        ),
        "two signers": signature(signers=2),
        "SHA-224": signature(digest=SHA224),
        "both time stamps": signature(unsigned=counter + token),
        "a name that is not ASCII": signature(signed=program(der(0x81, b"\xe9"))),
        "a bad nested one": signature(unsigned=nested(signature(signers=0))),
    }.items():
        yield why, signed(signature(), bad, signature()), dict(num_certs=1, parse_error=1)


CASES = [
    header_cases,
    section_cases,
    import_cases,
    export_cases,
    resource_cases,
    relocation_cases,
    runtime_cases,
    signature_cases,
]


@pytest.mark.parametrize("cases", CASES)
def test_records(read, cases):
    reasons, files, wanted = zip(*cases(), strict=True)
    found = map(differences, read(*files), wanted)
    assert {why: wrong for why, wrong in zip(reasons, found, strict=True) if wrong} == {}


def hostile_files():
    """Each is small, and describes gigabytes of reading or a recursion without end."""
    size = 1 << 17
    for index, content in (DEBUG, bytes(size)), (EXCEPTIONS, b"\1" * size):
        pe = Pe(bits=64, directories={index: (0x1010, 0xFFFF_FFFF)})
        pe.put(content)
        pe.sections = [Section(b"a")] * 2047  # so that `data_offset` is right below
        pe.sections = [
            Section(b"a", 0x1000 + (n + 1) * 0x15000, size, pe.data_offset + 512, size - 512)
            for n in range(2047)
        ]
        yield pe.build()
    names = directory(*[(SUBDIRECTORY | 0x8010, 0)] * 4096) + b"\xff" * size
    yield Pe().put_directory(RESOURCES, names).build()
    deep = signature()
    for _ in range(500):
        deep = signature(unsigned=nested(deep))
    yield signed(deep)
    yield signed(b"\x30\x80" * size)


def test_hostile_files_are_read_quickly_and_marked(read):
    files = list(hostile_files())
    start = time.monotonic()
    *endless, deep, open_ended = read(*files)
    assert time.monotonic() - start < 10
    assert ["limit of 16 times" in found["damage"] for found in endless] == [True] * 3
    for found in deep, open_ended:
        assert found["parse_error"] == 1 and "than the limit" in found["damage"]
