"""Texts that hold a table in another form: JSON, GPX, Markdown, and a program's lists."""

import json
import logging
import re
from typing import Any
from xml.etree import ElementTree

from jaxseq._support.errors import InputError
from jaxseq.files.disk import Lines, excerpt, listed
from jaxseq.files.services import service_table
from jaxseq.files.tables.cells import Table, as_line
from jaxseq.files.tables.columns import GLOBE, PLANE, is_heading

_PASTED = re.compile(r"\s*([^=\n]{1,80}=\s*)?([\w.]+(?=\(\[))?(?=[\[({])")  # As in d = np.array([
_REMARKS = re.compile(r"(#|//).*|dtype=[\w.]+")
_INFINITY = re.compile(r"""float\(["']inf["']\)|\b((np|numpy|math)\.)?inf(inity)?\b""", re.I)
_NO_ROAD = re.compile(r"\b(inf|null|None)\b")
# Web Mercator, World Mercator, EPSG's five-digit codes, and a site's own grid.
_PROJECTED = re.compile(r"EPSG\D*(3857|3395|\d{5,6})\b|LOCAL_CS|ENGCRS", re.IGNORECASE)
_log = logging.getLogger(__name__)


def nested_table(name: str, lines: Lines, decimal: str | None) -> Table | None:
    """The table in one of those texts; None for any other."""
    start = "\n".join(line[:1000] for _, line in lines[:50])
    whole = (line for _, line in lines)
    try:
        if re.match(r'\s*\{\s*"', start):
            root = json.loads("\n".join(whole))
            is_geojson = root.keys() & {"features", "geometry", "coordinates"}
            return _geojson(name, root, decimal) if is_geojson else service_table(name, root)
        if re.match(r"\s*<", start) and "<gpx" in start:
            return _gpx(name, "\n".join(whole).strip(), decimal)
    except InputError:
        raise
    except (
        ValueError,
        SyntaxError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(f"{name}: this is not sound GeoJSON or GPX: {error!r:.100}") from None
    if all(line.startswith("|") for _, line in lines):
        cells = ((number, x.strip().split("|")[1:-1]) for number, x in lines if x.strip("|-: "))
        return Table(name, [(number, as_line(row)) for number, row in cells], ",", decimal)
    if not (opening := _PASTED.match(start)):
        return None
    text = _REMARKS.sub("", "\n".join(whole)[opening.end() :]).rstrip("; \n")
    text = _INFINITY.sub("inf", text)
    if not text.endswith(tuple("])}")) or re.search(r"[^\W\deE]", _NO_ROAD.sub("", text)):
        return None
    ends = r"[\])};]" if re.search(r"[\[({]", text[1:]) else r"[;\n]"
    rows = (re.findall(r"[^\s,\[\](){}]+", part) for part in re.split(ends, text))
    return Table(name, list(enumerate(map(as_line, filter(None, rows)), 1)), ",", decimal, "row")


def _geojson(name: str, root: dict[str, Any], decimal: str | None) -> Table:
    places, others = [], []
    for number, feature in enumerate(root.get("features", [root]), 1):
        shape, facts = feature.get("geometry", feature) or {}, feature.get("properties") or {}
        if shape.get("type") not in ("Point", "MultiPoint"):
            others.append(f"feature {number} ({excerpt(str(shape.get('type')))})")
            continue
        points = [shape["coordinates"]] if shape["type"] == "Point" else shape["coordinates"]
        places += [(number, y, x, {"id": feature.get("id"), **facts}) for x, y, *_ in points]
    if others and places:
        _log.warning(f"{name}: skipped what is no point: {listed(others)}")
    # The hundreds of datums in degrees have no pattern to their codes, but metres leave this range.
    large = any(abs(float(y or 0)) > 90 or abs(float(x or 0)) > 360 for _, y, x, _ in places)
    crs = str(root.get("crs"))
    projected = _PROJECTED.search(crs) or (large and not re.search("CRS84|4326|^None$", crs))
    return _table(name, ["y", "x"] if projected else ["lat", "lon"], places, decimal, "feature")


def _gpx(name: str, text: str, decimal: str | None) -> Table:
    if "<!ENTITY" in text:
        raise InputError(f"{name}: GPX has no entities of its own")
    root = ElementTree.fromstring(text)
    kinds = {
        tag: found for tag in ("wpt", "rtept", "trkpt") if (found := root.findall(f".//{{*}}{tag}"))
    }
    for tag in list(kinds)[1:]:
        _log.warning(f"{name}: skipped {len(kinds[tag])} <{tag}> for the <{next(iter(kinds))}>")
    places = [
        (number, point.get("lat"), point.get("lon"), {"name": point.findtext("{*}name")})
        for number, point in enumerate(next(iter(kinds.values()), []), 1)
    ]
    return _table(name, ["lat", "lon"], places, decimal, "point")


def _table(name: str, axes: list[str], places: list[Any], decimal: str | None, noun: str) -> Table:
    """From each place's number, coordinates and other facts."""
    if not places:
        raise InputError(f"{name}: there are no points")
    keys = list({key: None for *_, facts in places for key in facts if facts[key] is not None})
    keys = [key for key in keys[:100] if not is_heading(key, PLANE | GLOBE)]
    rows = [(0, [*axes, *keys])]
    rows += [(number, [a, b, *map(facts.get, keys)]) for number, a, b, facts in places]
    lines = [(number, as_line("" if x is None else x for x in row)) for number, row in rows]
    return Table(name, lines, ",", decimal, noun)
