"""An Excel workbook's table, as the lines of a CSV file."""

import io
import logging
import warnings
import zipfile
from typing import Any
from xml.etree import ElementTree

from jaxseq._support.errors import InputError, import_extra
from jaxseq.files.disk import Lines, check_size, excerpt, listed
from jaxseq.files.tables.cells import MAX_ROWS, as_line
from jaxseq.files.tables.numerals import count_numbers

MAX_CELLS = 20_000_000  # With the empty ones in each row that is used.


def workbook_lines(name: str, data: bytes, limit: int) -> Lines:
    """Reads the sheet that was open when the file was saved, or else the first with a table.

    A line's number is its row's, and a formula gives the value that was saved with it.
    Hidden rows are read like the others.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and the like.
            if not any(part.startswith("xl/") for part in archive.namelist()):
                raise InputError(f"{name}: this is a zip file but no .xlsx; save it as CSV")
            check_size(name, sum(part.file_size for part in archive.infolist()), limit, "unpacked")
            openpyxl = import_extra("openpyxl", "xlsx", f"{name}: a workbook")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = sorted(book.worksheets, key=lambda sheet: sheet is not book.active)
            return _table(name, archive, sheets)
    except InputError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of zlib, XML or openpyxl.
        raise InputError(f"{name}: the workbook is damaged: {excerpt(str(error))}") from None


def _table(name: str, archive: zipfile.ZipFile, sheets: list[Any]) -> Lines:
    for index, sheet in enumerate(sheets):
        rows = _rows(name, sheet)
        hidden = _hidden_rows(name, archive, sheet)
        if len(sheets) > 1 and not any(count_numbers(cells) > 1 for _, cells in rows):
            continue
        if sheets[index + 1 :]:
            logging.getLogger(__name__).warning(
                f"{name}: reading the sheet {excerpt(sheet.title)}; "
                "for another, save the workbook with that one open"
            )
        unseen = ((number, " ".join(filter(None, x))) for number, x in rows if number in hidden)
        if named := listed(f"row {number} ({excerpt(text)})" for number, text in unseen):
            logging.getLogger(__name__).warning(
                f"{name}: read the hidden {named}; to leave a row out, delete it"
            )
        return [(number, as_line(cells)) for number, cells in rows]
    raise InputError(f"{name}: no sheet holds a table of numbers")


def _hidden_rows(name: str, archive: zipfile.ZipFile, sheet: Any) -> set[int]:
    """Their numbers. Also refuses a formula with no value: openpyxl's fast mode shows neither."""
    hidden, number, formulas = set(), 0, {}
    with archive.open(sheet._worksheet_path) as part:
        for _, row in ElementTree.iterparse(part):
            if not row.tag.endswith("}row"):
                continue
            number = int(row.get("r", number + 1))
            if row.get("hidden") in ("1", "true"):
                hidden.add(number)
            for cell in row.iterfind("{*}c[{*}f]"):
                value = cell.findtext("{*}v")
                is_text = cell.get("t") == "str" and value is not None  # Which may be empty.
                formulas[cell.get("r", f"row {number}")] = value or ("text" if is_text else "")
            row.clear()
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to compute them.
    if set(formulas.values()) == {"0"} and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
        formulas = dict.fromkeys(formulas, "")
    if empty := [place for place, value in formulas.items() if not value]:
        raise InputError(
            f"{name}: the formula in {excerpt(empty[0])} has no saved value",
            "open the workbook in a spreadsheet, and save it again",
        )
    return hidden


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
