"""The toolchains that build the programs in tests/programs."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.command import ROOT
from bench.host import Unavailable, output_of, require

PROGRAMS = ROOT / "tests/programs"
SOURCES = ("algorithms.c", "interpreter.c", "exceptions.cpp")
LEVELS = ("O0", "O2")


@dataclass(frozen=True)
class Target:
    name: str
    compiler: str
    linker: str

    @property
    def bits(self) -> int:
        return 32 if self.name.startswith(("elf32-", "pe32-")) else 64

    @property
    def windows(self) -> bool:
        return self.name.startswith("pe")

    @property
    def msvc(self) -> bool:
        return self.linker.startswith("lld-link")

    @property
    def sources(self) -> list[str]:
        # Exceptions need the C++ runtime that the MSVC target does without.
        return [name for name in SOURCES if name.endswith(".c") or not self.msvc]

    def compile(self, source: str, level: str) -> str:
        """The AT&T assembly of one bundled program."""
        options = [f"-{level}", "-fno-inline", "-S", "-o", "-"]
        return output_of(*self.compiler.split(), *options, PROGRAMS / source)

    def link(self, assembly: str, stem: Path) -> Path:
        """Builds an executable that still has its symbols."""
        source, compiled = stem.with_suffix(".s"), stem.with_suffix(".o")
        linked = stem.with_suffix(".exe" if self.windows else ".elf")
        source.write_text(assembly)
        output_of(*self.compiler.split(), "-c", source, "-o", compiled)
        if self.msvc:
            imports = stem.with_suffix(".lib")
            machine = "i386" if self.bits == 32 else "i386:x86-64"
            output_of("llvm-dlltool", "-m", machine, "-d", PROGRAMS / "msvcrt.def", "-l", imports)
            output_of(*self.linker.split(), compiled, imports, f"/out:{linked}")
        else:
            output_of(*self.linker.split(), compiled, "-o", linked)
        return linked


_MULTILIB = "x86_64-linux-gnu-g++ -m32"  # The project's own GCC has no 32-bit libraries.
_MINGW32, _MINGW64 = "i686-w64-mingw32", "x86_64-w64-mingw32"
_LLD_LINK = "lld-link /entry:start /subsystem:console /nodefaultlib /safeseh:no /debug:symtab"
TARGETS = {
    target.name: target
    for target in (
        Target("elf64-gcc-pie", "gcc -fPIE", "g++ -pie"),
        Target("elf64-gcc", "gcc -fno-pie", "g++ -no-pie"),
        Target("elf64-clang-pie", "clang -fPIE", "g++ -pie"),
        Target("elf64-clang", "clang -fno-pie", "g++ -no-pie"),
        Target("elf32-gcc-pie", "x86_64-linux-gnu-gcc -m32 -fPIE", f"{_MULTILIB} -pie"),
        Target("elf32-clang", "clang --target=i686-linux-gnu -fno-pie", f"{_MULTILIB} -no-pie"),
        Target("pe32-mingw", f"{_MINGW32}-gcc", f"{_MINGW32}-g++ -static"),
        Target("pe64-mingw", f"{_MINGW64}-gcc", f"{_MINGW64}-g++ -static"),
        Target("pe32-msvc", "clang --target=i686-pc-windows-msvc", _LLD_LINK),
        Target("pe64-msvc", "clang --target=x86_64-pc-windows-msvc", _LLD_LINK),
    )
}


@cache
def installed_target(name: str) -> Target:
    target = TARGETS[name]
    for tool in (target.compiler, target.linker):
        require(tool.split()[0])
    if target.linker.startswith(_MULTILIB):
        with tempfile.TemporaryDirectory() as folder:
            try:
                target.link(".globl main\nmain: ret\n", Path(folder, "probe"))
            except RuntimeError as error:
                raise Unavailable("the 32-bit C++ libraries are not installed") from error
    return target
