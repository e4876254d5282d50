"""An Excel workbook's table, as the lines of a CSV file."""

import io
import logging
import warnings
import zipfile
from typing import Any

from jaxseq._support.errors import InputError, import_extra
from jaxseq.files.disk import Lines, check_size, excerpt
from jaxseq.files.numerals import count_numbers
from jaxseq.files.tables import MAX_ROWS, as_line

MAX_CELLS = 20_000_000  # With the empty ones in each row that is used.


def workbook_lines(name: str, data: bytes, limit: int) -> Lines:
    """Reads the sheet that was open when the file was saved, or else the first with a table.

    A line's number is its row's, and a formula gives the value that was saved with it.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and the like.
            if not any(part.startswith("xl/") for part in archive.namelist()):
                raise InputError(f"{name}: this is a zip file but no .xlsx; save it as CSV")
            check_size(name, sum(part.file_size for part in archive.infolist()), limit, "unpacked")
            openpyxl = import_extra("openpyxl", "xlsx", f"{name}: a workbook")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return _table(name, sorted(book.worksheets, key=lambda sheet: sheet is not book.active))
    except InputError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of zlib, XML or openpyxl.
        raise InputError(f"{name}: the workbook is damaged: {excerpt(str(error))}") from None


def _table(name: str, sheets: list[Any]) -> Lines:
    for index, sheet in enumerate(sheets):
        rows = _rows(name, sheet)
        if len(sheets) > 1 and not any(count_numbers(cells) > 1 for _, cells in rows):
            continue
        if sheets[index + 1 :]:
            logging.getLogger(__name__).warning(
                f"{name}: reading the sheet {excerpt(sheet.title)}; "
                "for another, save the workbook with that one open"
            )
        return [(number, as_line(cells)) for number, cells in rows]
    raise InputError(f"{name}: no sheet holds a table of numbers")


def _rows(name: str, sheet: Any) -> list[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # The size that a sheet states is often wrong.
    rows: list[tuple[int, list[str]]] = []
    width = used = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        width, used = max(width, len(values)), used + bool(values)
        if width * used > MAX_CELLS or used > MAX_ROWS or number > 2**20:
            raise InputError(
                f"{name}: the sheet is over the limit of {MAX_CELLS:,} cells or {MAX_ROWS:,} rows"
            )
        if any(cells := ["" if value is None else str(value).strip() for value in values]):
            rows.append((number, cells))
    return [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
