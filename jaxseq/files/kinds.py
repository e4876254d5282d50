"""The kinds of instance, and which of them a file poses."""

from pathlib import Path

from jaxseq.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.customers import Customers
from jaxseq.files.disk import naming, read_lines
from jaxseq.files.inventory import Inventory
from jaxseq.files.knapsacks import COLUMNS, read_knapsacks
from jaxseq.files.tables import named_columns

Posed = Cities | Inventory | Customers


def posed_problem(path: Path) -> str:
    """It is "cvrp" or "knapsack" if the file has such a layout, and otherwise "tsp"."""
    with naming(path):
        if path.is_dir():
            files = (file for file in sorted(path.glob("[!.]*")) if file.is_file())
            return posed_problem(next(files, path / "nothing"))
    lines = read_lines(path, keep_tabs=True)
    if path.suffix.lower() == ".vrp" or any("DEMAND_SECTION" in text.upper() for _, text in lines):
        return "cvrp"
    if named_columns(path, lines, COLUMNS) is not None:
        return "knapsack"
    try:
        read_knapsacks(path)
    except InputError:
        return "tsp"
    return "knapsack"
