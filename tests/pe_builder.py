"""Small PE files, sound or odd in a chosen way. They hold no code."""

import struct
from dataclasses import dataclass, field

EXPORTS, IMPORTS, RESOURCES, EXCEPTIONS, CERTIFICATES, RELOCATIONS, DEBUG = range(7)
TLS, LOAD_CONFIG, BOUND_IMPORTS, DELAY_IMPORTS = 9, 10, 11, 13
CODE, DATA = 0x6000_0020, 0x4000_0040
SUBDIRECTORY = 0x8000_0000
FAR = 0x70_0000  # In no section and past the end of every file built here.
KERNEL = b"KERNEL32.dll", [b"Sleep"]


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def padded(content, alignment):
    return content + bytes(-len(content) % alignment)


@dataclass
class Section:
    """Only a header: its data is whatever lies at `offset`."""

    name: bytes
    address: int = 0
    virtual_size: int = 0
    offset: int = 0
    size: int = 0
    flags: int = DATA

    def header(self):
        sizes = self.virtual_size, self.address, self.size, self.offset
        return struct.pack("<8s4I12xI", self.name, *sizes, self.flags)


@dataclass
class Pe:
    """One section, `.text`, holds all that is `put`, at address 0x1000. `sections` follow it."""

    bits: int = 32
    machine: int = 0
    magic: int = 0
    timestamp: int = 1_700_000_000
    image_base: int = 0x40_0000
    entry: int = 0x1000
    symbol_table: tuple[int, int] = (0, 0)
    directory_count: int = 16
    directories: dict[int, tuple[int, int]] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    stub: bytes = bytes(64)
    data: bytearray = field(default_factory=lambda: bytearray(16))

    @property
    def next_address(self):
        return 0x1000 + len(self.data)

    def put(self, content):
        address = self.next_address
        self.data += padded(content, 8)
        return address

    def put_directory(self, index, content):
        self.directories[index] = self.put(content), len(content)
        return self

    def put_thunks(self, functions):
        """A function is a name or an ordinal."""
        top = 1 << (self.bits - 1)
        thunks = [
            top | f if isinstance(f, int) else self.put(b"\0\0" + f + b"\0") for f in functions
        ]
        return self.put(b"".join(t.to_bytes(self.bits // 8, "little") for t in [*thunks, 0]))

    def descriptor(self, library, functions):
        thunks = self.put_thunks(functions)
        return words(thunks, 0, 0, self.put(library + b"\0"), thunks)

    def put_imports(self, *libraries):
        """Each library is its name and its functions."""
        descriptors = b"".join(self.descriptor(*library) for library in libraries)
        return self.put_directory(IMPORTS, descriptors + bytes(20))

    def put_exports(self, functions, names, ordinals):
        """Takes the three tables. A name is a text or an address; a forwarder is a text."""
        names = [n if isinstance(n, int) else self.put(n + b"\0") for n in names]
        tables = self.put(words(*names)), self.put(struct.pack(f"<{len(ordinals)}H", *ordinals))
        own_name = self.put(b"own.dll\0")
        start = self.put(bytes(40))
        functions = [f if isinstance(f, int) else self.put(f + b"\0") for f in functions]
        counts = len(functions), len(names)
        header = words(0, 0, 0, own_name, 1, *counts, self.put(words(*functions)), *tables)
        self.data[start - 0x1000 : start - 0x1000 + 40] = header
        self.directories[EXPORTS] = start, self.next_address - start
        return self

    @property
    def data_offset(self):
        optional = 224 if self.bits == 32 else 240
        end = 64 + len(self.stub) + 24 + optional + 40 * (1 + len(self.sections))
        return end + -end % 512

    def offset_of(self, address):
        return self.data_offset + address - 0x1000

    def optional_header(self):
        is_32 = self.bits == 32
        image_size = self.next_address + -self.next_address % 0x1000
        magic = self.magic or (0x10B if is_32 else 0x20B)
        return b"".join(
            [
                struct.pack("<HBB5I", magic, 14, 0, len(self.data), 0, 0, self.entry, 0x1000),
                struct.pack("<4xI" if is_32 else "<Q", self.image_base),
                struct.pack("<2I6H", 0x1000, 512, 6, 0, 0, 0, 6, 0),
                struct.pack("<4x3I2H", image_size, self.data_offset, 0, 3, 0x140),
                struct.pack("<4I" if is_32 else "<4Q", 1 << 20, 0x1000, 1 << 20, 0x1000),
                words(0, self.directory_count),
                *(words(*self.directories.get(index, (0, 0))) for index in range(16)),
            ]
        )

    def build(self):
        content = padded(bytes(self.data), 512)
        text = Section(b".text", 0x1000, len(self.data), self.data_offset, len(content), CODE)
        optional = self.optional_header()
        machine = self.machine or (0x14C if self.bits == 32 else 0x8664)
        coff = machine, 1 + len(self.sections), self.timestamp, *self.symbol_table
        headers = b"MZ" + bytes(58) + words(64 + len(self.stub)) + self.stub
        headers += b"PE\0\0" + struct.pack("<2H3I2H", *coff, len(optional), 0x22) + optional
        headers += b"".join(section.header() for section in [text, *self.sections])
        return padded(headers, 512) + content
