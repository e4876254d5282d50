"""Where a benchmark's measurements go. `results/report.py` makes the manual's tables of them."""

import json
from pathlib import Path
from typing import Any

from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment


def keep(output: Path | None, command: str, **measured: Any) -> None:
    """Prints them, and writes them with the command, the versions and the hardware."""
    print(json.dumps(measured))
    if output:
        write_json(output, {"command": f"python benchmarks/{command}", **environment(), **measured})
