"""Small, made-up and benign stand-ins for the files that the examples in the docs name."""

import gzip
import random
import shutil
import struct
import subprocess
import tarfile

import numpy as np

from tests.audits import made_up, write_table
from tests.pe_builder import IMPORTS, Pe
from tests.synthetic import BODY, ENDS, stream_rows, write_rows
from tests.tiny_onnx import summing_model

# mov, add, sub, lea, test, movzx and shl in every program; then those of each class.
COMMON = ["8b4308", "01c8", "29d1", "8d5004", "85c0", "0fb6c9", "c1e202"]
OWN = {"benign": ["894b04", "894308"], "malware": ["314b04", "314308"]}
JUNK = "57 5f 83c605 83ee05"
EACH = 12
WORDS = ["<unk>", *sorted({*BODY, *ENDS})]
WEIGHTS = [[1 if word == "xor" else -0.1] for word in WORDS]


def program(label, seed, junk=False):
    """Blocks that each end with a call to an import."""
    chance = random.Random(f"{label}{seed}")
    pe = Pe().put_imports((b"kernel32.dll", [b"GetTickCount"]))
    descriptor = pe.directories[IMPORTS][0] - 0x1000
    (slot,) = struct.unpack_from("<I", pe.data, descriptor)
    call = "ff15" + (pe.image_base + slot).to_bytes(4, "little").hex()
    blocks = [
        [*chance.choices(COMMON, k=4), *chance.choices(OWN[label], k=2), "8913", JUNK * junk, call]
        for _ in range(12)
    ]
    pe.entry = pe.put(bytes.fromhex("".join(word for block in blocks for word in block) + "c3"))
    return pe.build()


def programs(folder, label, seeds, junk=False):
    folder.mkdir(parents=True)
    for seed in seeds:
        (folder / f"{label}{seed}.exe").write_bytes(program(label, seed, junk))


class Stock:
    """Makes each file once, when it is first asked for."""

    def __init__(self, command, folder):
        self.command, self.folder = command, folder
        rows = stream_rows(each=EACH)
        families = stream_rows(("Ramnit", "Gatak"), each=EACH)
        made_by = self.made_by
        lightgbm = ("train", "detector", "--arch", "lightgbm", "--trees", "5")
        self.makers = {
            "sample.exe": lambda p: p.write_bytes(program("malware", 0, junk=True)),
            "samples": lambda p: [programs(p / label, label, range(EACH)) for label in OWN],
            "labelled": lambda p: shutil.copytree(self["samples"], p),
            "samples.zip": lambda p: shutil.make_archive(p.with_suffix(""), "zip", self["samples"]),
            "labels.csv": lambda p: p.write_text(
                "name,label\n" + "".join(f"{name}.exe,{label}\n" for name, label, _ in rows)
            ),
            "new": lambda p: programs(p, "malware", range(20, 23), junk=True),
            "clean-samples": lambda p: programs(p, "benign", range(20, 40)),
            "plain": lambda p: programs(p, "malware", range(30, 33)),
            "junk": lambda p: programs(p, "malware", range(30, 33), junk=True),
            "cleaned": made_by("clean", "junk"),
            "listing.asm": self.listing,
            "listings": lambda p: (p.mkdir(), self.listing(p / "a.asm")),
            "samples.tsv": lambda p: write_rows(p, rows),
            "streams.tsv": lambda p: write_rows(p, rows),
            "streams.tsv.gz": lambda p: p.write_bytes(
                gzip.compress(write_rows(p, families).read_bytes())
            ),
            "table.csv": self.table,
            "X_test.dat": made_by("features", "samples"),
            "ember2018": self.ember_folder,
            "records.jsonl": made_by("features", "samples"),
            "ember_dataset_2018_2.tar.bz2": self.ember_download,
            "bodmas.npz": lambda p: np.savez(p, X=np.eye(4, 2381), y=[0, 1, 0, 1]),
            "detector.txt": made_by(*lightgbm, "samples"),
            "candidate.txt": made_by(*lightgbm, "samples", "--seed", "1"),
            "ember_model_2018.txt": lambda p: shutil.copy(self["detector.txt"], p),
            "last-release": made_by("audit", "samples", "--epochs", "1", "--flow-epochs", "1"),
            "detector.onnx": lambda p: p.write_bytes(summing_model(WEIGHTS, "Sigmoid")),
            "words.txt": lambda p: p.write_text("\n".join(WORDS)),
            "score.py": lambda p: p.write_text("import sys\nfor _ in sys.stdin: print(0.5)\n"),
        }

    def __getitem__(self, name):
        if not (self.folder / name).exists():
            self.makers[name](self.folder / name)
        return self.folder / name

    def copy(self, names, folder):
        for name in self.makers.keys() & names:
            (shutil.copytree if self[name].is_dir() else shutil.copy)(self[name], folder / name)

    def made_by(self, *words):
        def make(path):
            inputs = [self[word] if word in self.makers else word for word in words]
            subprocess.run([self.command, *inputs, "-o", path], check=True)

        return make

    def listing(self, path):
        path.write_bytes(subprocess.check_output(["objdump", "-d", self["sample.exe"]]))

    def table(self, path):
        write_table(path, *made_up(60))
        path.write_text(path.read_text().replace("label", "class"))

    def ember_folder(self, path):
        path.mkdir()
        self.made_by("features", "samples")(path / "X_train.dat")

    def ember_download(self, path):
        with tarfile.open(path, "w:bz2") as archive:
            archive.add(self["records.jsonl"], "ember2018/train_features_0.jsonl")
