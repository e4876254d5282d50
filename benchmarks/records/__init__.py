"""What has been measured, as JSON files. A record's name is its path here, without the suffix."""

import functools
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment

FOLDER = Path(__file__).parent
Record = dict[str, Any]


def load(name: str) -> Record:
    """Empty if that run was not made."""
    path = FOLDER / f"{name}.json"
    return read_json(path) if path.exists() else {}


def origin() -> Record:
    """This process's command, in which files have no folder, and the versions and the hardware."""
    words = shlex.join(Path(word).name for word in sys.argv[1:])
    return {"command": f"python -m benchmarks {words}", **environment()}


def keep(name: str, record: Record) -> None:
    (path := FOLDER / f"{name}.json").parent.mkdir(exist_ok=True)
    write_json(path, record)


def once(name: str, keys: Sequence[str], measure: Callable[..., Any], *arguments: Any) -> Any:
    """The entry under these nested keys of a record. If it is missing, it is measured and kept."""

    def holder(record: Record) -> Record:
        return functools.reduce(lambda part, key: part.setdefault(key, {}), keys[:-1], record)

    if keys[-1] not in holder(record := load(name)):
        found = measure(*arguments)
        print(name, *keys, found, flush=True)
        with FileLock(Path(tempfile.gettempdir(), "jaxseq-records.lock")):
            record = load(name) or origin()  # Another process may have added an entry meanwhile.
            holder(record)[keys[-1]] = found
            keep(name, record)
    return holder(record)[keys[-1]]
