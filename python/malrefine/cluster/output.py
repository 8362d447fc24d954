"""The output folder, in which the parts are the only record of what is done.

Workers write below `_unfinished`, and only the driver, which holds a lock, renames a file to a
part. So no task can add rows twice, not even one that outlives its driver. Readers of Parquet pass
over names that start with `_`.
"""

import fcntl
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from malrefine.cluster.errors import ClusterError

FORMAT = 1
OTHER_FOLDER = "choose another output folder"


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unfinished = folder / "_unfinished"
        self._success = folder / "_SUCCESS"
        self._next = 1 + max((int(part.stem[5:]) for part in self.parts()), default=-1)

    def parts(self) -> Iterator[Path]:
        return self.folder.glob(f"part-{'[0-9]' * 8}.parquet")

    def check(self, settings: Mapping[str, object]) -> None:
        """Refuses other settings than those of the parts that are there."""
        record = self.folder / "_run.json"
        wanted = {"malrefine_cluster": FORMAT, **settings}
        if not any(self.parts()):
            record.write_text(json.dumps(wanted, indent=1) + "\n")
            return
        try:
            found = dict(json.loads(record.read_bytes()))
        except (OSError, TypeError, ValueError):
            raise ClusterError(record, "it is missing or damaged", OTHER_FOLDER) from None
        for key, value in wanted.items():
            if found.get(key) != value:
                cause = f"it was made with {key} {found.get(key)!r}, not {value!r}"
                raise ClusterError(self.folder, cause, f"use the same again, or {OTHER_FOLDER}")

    def begin(self) -> None:
        self._success.unlink(missing_ok=True)
        shutil.rmtree(self._unfinished, ignore_errors=True)

    def new_workplace(self) -> Path:
        workplace = self._unfinished / uuid.uuid4().hex
        workplace.mkdir(parents=True)
        return workplace

    def commit(self, made: Path) -> None:
        made.rename(self.folder / f"part-{self._next:08}.parquet")
        self._next += 1
        shutil.rmtree(made.parent, ignore_errors=True)

    def finish(self) -> None:
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._success.touch()


@contextmanager
def open_output(folder: Path) -> Iterator[Output]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "_run.json").exists() and any(folder.iterdir()):
        raise ClusterError(folder, "it holds other files", OTHER_FOLDER)
    with (folder / "_run.json").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ClusterError(
                folder, "another run is writing to it", "wait for that one"
            ) from None
        yield Output(folder)
