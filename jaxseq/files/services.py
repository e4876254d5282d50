"""The JSON of routing services: OSRM's table is read, and a VROOM request is refused."""

import logging
from typing import Any

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt, listed
from jaxseq.files.tables.cells import Table, as_line


def service_table(name: str, root: dict[str, Any]) -> Table:
    """The distances in a JSON object that is no GeoJSON."""
    if root.keys() & {"jobs", "shipments"}:
        raise InputError(
            f"{name}: this is a VROOM request, whose jobs and vehicles are not read",
            "give a table of the jobs, or a .vrp file",
        )
    if root.get("code", "Ok") != "Ok":
        raise InputError(f"{name}: this is OSRM's error {excerpt(str(root['code']))}, not a table")
    if not (kinds := [key for key in ("durations", "distances") if root.get(key)]):
        keys = listed(map(excerpt, root))
        raise InputError(f"{name}: JSON with the keys {keys} is neither GeoJSON nor OSRM's table")
    known = {"code", "sources", "destinations", "durations", "distances"}
    notes = {"data_version", "fallback_speed_cells", "metadata"}
    for key in sorted(root.keys() - known - notes)[:1]:
        raise InputError(f"{name}: {excerpt(key)} is no part of OSRM's table, and may be a limit")

    rows, starts = root[kinds[0]], root.get("sources") or []
    ends = root.get("destinations") or starts
    same = [x["location"] for x in starts or ends] == [x["location"] for x in ends]
    if not same or any(len(row) != len(rows) for row in rows):
        raise InputError(
            f"{name}: the sources of this OSRM table are not its destinations",
            "ask for the table between all the places",
        )
    if kinds[1:]:
        logging.getLogger(__name__).warning(f"{name}: read OSRM's durations, not its distances")
    names = [str(x.get("name") or "") for x in starts]
    named = len(set(names) - {""}) == len(rows)  # Several stops may be in one street.
    lines = [(i, as_line("inf" if x is None else x for x in row)) for i, row in enumerate(rows, 1)]
    return Table(name, lines, ",", "point", "row", square=names if named else [])
