"""Columns of numbers by their headings, for a problem of the user's own."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import listed, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.tables.columns import UNIT, named_columns, remark_on_rows


def read_columns(
    path: str | Path,
    headings: Sequence[str],
    *,
    decimal: str | None = None,
    encoding: str | None = None,
) -> np.ndarray:
    """Reads numbers [headings, rows] from a table with a header, by the rules of `read_points`."""
    source = Input(Path(path), decimal=decimal, encoding=encoding)
    roles = {x: (re.escape(x), f"{re.escape(x)}s?{UNIT}") for x in headings}
    try:
        if not (found := named_columns(source.table, [roles], None)) or not found.rows:  # type: ignore[list-item]
            raise InputError(f"{source}: expected rows under a header of {', '.join(headings)}")
        rows = found.table.plain(found.cells(*headings))
    except InputError as error:  # Its advice would be a flag that such a problem does not have.
        raise (InputError(error.cause) if error.option else error) from None
    numbers = np.array([parse_numbers(cells, where) for where, cells in rows])
    if ignored := listed(found.called(i) for i in found.unused() if any(found.column(i))):
        logging.getLogger(__name__).warning(f"{source}: ignored {ignored}")
    remark_on_rows(found.table, found.rows, found.own[0])
    source.report(f"{len(rows):,} rows of {', '.join(headings)}")
    return numbers.T
