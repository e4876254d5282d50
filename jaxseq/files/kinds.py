"""The kinds of instance, and which of them a file poses."""

import re
import sys
from pathlib import Path

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.customers import Customers
from jaxseq.files.disk import naming, read_lines
from jaxseq.files.inventory import Inventory
from jaxseq.files.knapsacks import COLUMNS, read_knapsacks
from jaxseq.files.tables import named_columns

Posed = Cities | Inventory | Customers
_WHOLE = re.compile(r"-?[0-9]{1,100}")


def posed_problem(path: Path) -> str:
    """It is "cvrp" or "knapsack" if the file has such a layout, and otherwise "tsp"."""
    with naming(path):
        if path.is_dir():
            files = [file for file in sorted(path.glob("[!.]*")) if file.is_file()]
            if not files or posed_problem(files[0]) != "knapsack":
                raise InputError(f"{path}: a folder must hold knapsacks; give one of its files")
            return "knapsack"
    lines = read_lines(path, keep_tabs=True)
    if path.suffix.lower() == ".vrp" or any("DEMAND_SECTION" in text.upper() for _, text in lines):
        return "cvrp"
    if path.suffix.lower() == ".kp" or named_columns(path, lines, COLUMNS) is not None:
        return "knapsack"
    try:
        read_knapsacks(path)
    except InputError as error:
        if _starts_with_capacity([text.split() for _, text in lines]):
            print(f"these are read as cities, since as a knapsack: {error}", file=sys.stderr)
        return "tsp"
    return "knapsack"


def _starts_with_capacity(rows: list[list[str]]) -> bool:
    """Whether these are pairs of whole numbers, and the first ends in twice the others or more."""
    pairs = [row for row in rows if len(row) == 2 and all(map(_WHOLE.fullmatch, row))]
    if len(pairs) < 3 or pairs[0] is not rows[0]:
        return False
    return int(pairs[0][1]) >= 2 * max(int(weight) for _, weight in pairs[1:])
