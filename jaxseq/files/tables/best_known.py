"""A table of the best known objective of each instance."""

from collections.abc import Sequence
from pathlib import Path

from jaxseq._support.errors import InputError
from jaxseq.files.disk import parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.tables.columns import Roles, named_columns

_ROLES: Roles = {
    "name": ("name|instance", "file(_?name)?"),
    "best": ("best([ _]?known)?|optim(um|al)|opt|bks", "objective|value|cost|ub|upper[ _]?bound"),
}


def read_best_known(path: Path, names: Sequence[str]) -> list[float | None]:
    """The value for each of these instances, whose name may lack its suffix in the table."""
    if not (found := named_columns(Input(path).table, [_ROLES], None)):
        raise InputError(f"{path}: expected a header with the columns name and best")
    found.add({"file": ("file(_?name)?",)})
    keys = found.cells(*(role for role in ("name", "file") if role in found.places))
    values: dict[str, float] = {}
    for (_, called), (where, cells) in zip(
        keys, found.table.plain(found.cells("best")), strict=True
    ):
        for name in (Path(x).name for x in called if x and cells[0]):
            [value] = parse_numbers(cells, where)
            if values.setdefault(name, value) != value:
                raise InputError(f"{where}: {name} has another value further up")
    known = [values.get(name, values.get(Path(name).stem)) for name in names]
    if all(value is None for value in known):
        raise InputError(f"{path}: it names none of the instances, such as {names[0]}")
    return known
