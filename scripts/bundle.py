"""Makes an installation independent of the build environment. Run by cmake/install.cmake."""

import argparse
import json
import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from elf import Elf

# They are compiled into the programs, so no shared library shows them.
BUILT_IN = {"cli11", "eigen", "indicators", "libarchive", "nanobind", "nlohmann_json"}
IN_NOTICE = ("libZydis.", "libZycore.")  # not from conda-forge
COPYLEFT = re.compile(r"\bA?GPL(?!\S* WITH GCC-exception)")

type Package = dict[str, Any]


def packages_of(libraries: list[Path], environment: Path) -> list[Package]:
    unknown = {str(library) for library in libraries if not library.name.startswith(IN_NOTICE)}
    packages = []
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        owned = unknown.intersection(f"{environment}/{name}" for name in package["files"])
        if owned or package["name"] in BUILT_IN:
            packages.append(package)
            unknown -= owned
    if unknown:
        sys.exit(f"{min(unknown)}: its licence is unknown; link it from the project's environment")
    return packages


def copy_licences(packages: list[Package], environment: Path, folder: Path) -> None:
    index = ["package\tversion\tlicence\n"]
    for package in packages:
        name, licence = package["name"], package["license"]
        if COPYLEFT.search(licence):
            sys.exit(f"{name}: {licence} cannot be shipped; link it only into tests")
        texts = Path(package["link"]["source"], "info/licenses")
        if "GCC-exception" in licence:
            texts = environment / "share/licenses/libstdc++"
        if not texts.is_dir():
            sys.exit(f"{name}: its licence has left the package cache; remove .env and build again")
        shutil.copytree(texts, folder / name, dirs_exist_ok=True)
        index.append(f"{name}\t{package['version']}\t{licence}\n")
    (folder / "index.tsv").write_text("".join(index))


def gather(prefix: Path, environment: Path, programs: list[str], libraries: list[Path]) -> None:
    """Copies the libraries and their licences. A library with several names is still one file."""
    environment, folder = environment.resolve(), prefix / "lib/malrefine"
    names = defaultdict(list)
    for library in libraries:
        names[library.resolve()].append(library.name)
    licences = prefix / "share/malrefine/licences"
    copy_licences(packages_of(list(names), environment), environment, licences)
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.so*"):  # Overwriting one would crash a program that is running.
        old.unlink()
    for source, (name, *aliases) in names.items():
        shutil.copyfile(source, folder / name)
        for alias in aliases:
            (folder / alias).symlink_to(name)
    for path in [*(prefix / "bin" / name for name in programs), *folder.glob("*.so*")]:
        Elf(path).keep_relative_search_path()


def isolate(prefix: Path) -> None:
    """Gives the libraries private names, and removes the links, which a wheel cannot hold.

    A process has one library of each name. Under the usual names, ours would be displaced by the
    older libstdc++ that NumPy loads, and would displace those of PyArrow or PyTorch.
    """
    folder = prefix / "lib/malrefine"
    names = defaultdict(list)
    for library in sorted(folder.glob("*.so*")):
        names[library.resolve()].append(library.name)
    private: dict[str, str] = {}
    for file, aliases in names.items():
        new = "mr_" + min(aliases, key=len).removeprefix("lib")
        private |= dict.fromkeys(aliases, new)
        file.rename(folder / new)
        for alias in aliases:
            (folder / alias).unlink(missing_ok=True)
    for path in [*prefix.glob("*.so"), *prefix.glob("bin/*"), *folder.glob("*.so*")]:
        elf = Elf(path)
        elf.keep_relative_search_path()
        elf.rename_libraries(private)
        elf.weaken_unique_symbols()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["gather", "isolate"])
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--environment", type=Path)
    parser.add_argument("--programs", nargs="+")
    parser.add_argument("--libraries", type=Path, nargs="+")
    arguments = parser.parse_args()
    if arguments.job == "gather":
        gather(arguments.prefix, arguments.environment, arguments.programs, arguments.libraries)
    else:
        isolate(arguments.prefix)
