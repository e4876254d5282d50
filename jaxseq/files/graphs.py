"""Graphs from edge lists and DIMACS files."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import Lines, excerpt, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.tables.cells import MAX_TITLE_LINES, Table, as_names, find_separator, trimmed
from jaxseq.files.tables.numerals import Rows, is_number
from jaxseq.problems import Graph, Named

MAX_NODES, MAX_EDGES = 10_000, 1_000_000

_COMMENT = re.compile(r'\s*"?(%|#(?!\d+[,;\t])|//)')
_PROBLEM_LINE = re.compile(r"(?i)\s*p\s+[a-z]+\s+(\d{1,9})\s+(\d{1,9})\s*")
_END = r"(?i)((node|vertex|id)[ _]?)?({})([ _]?(node|vertex|id|name))?"
_HEADINGS = _END.format("source|src|from|1"), _END.format("target|dst|dest(ination)?|to|2")
_ATTRIBUTES = re.compile(r"\s\{(?:.*'weight': ([^,}]+))?.*\}\s*$")  # As NetworkX writes them.
_WHOLE = re.compile(r"\+?0*([0-9]{1,18})(\.0*)?")
_log = logging.getLogger(__name__)


def read_graph(
    path: str | Path, *, directed: bool = False, weighted: bool = False, encoding: str | None = None
) -> Named:
    """Reads an edge list or a DIMACS file, of up to 10,000 nodes and 1,000,000 edges.

    An edge list has two nodes on each line, by number or by name, or one node that has no edge.
    Numbered nodes are put in order, and named ones as they appear. A repeated edge counts once,
    and a loop is kept. `#` and `%` start a comment. A table may have any columns, under a header
    with `source` and `target`, or `from` and `to`. A first line that may be the counts of nodes and
    edges is refused. So is that of a .csv or .tsv if it may be a header in other words.

    DIMACS has `p edge NODES EDGES`, and then lines such as `e 1 2`, arcs `a 1 2 9` or PACE's bare
    pairs. The nodes' weights are not read. A file with fewer edges than it states is refused.

    Args:
        directed: an edge leads only from its first node to its second.
        weighted: the number after the two nodes is the edge's feature. Otherwise it has none.
        encoding: of a file that is not Unicode.

    Returns:
        The `problems.Graph`, and the file's own number or name for each node.
    """
    source = Input(Path(path), encoding=encoding)
    lines = [(number, line) for number, line in source.lines if not _COMMENT.match(line)]
    is_dimacs = any(_PROBLEM_LINE.fullmatch(line) for _, line in lines)
    names, rows = (_dimacs if is_dimacs else _edge_list)(str(source), lines)
    if not 1 <= len(names) <= MAX_NODES:
        raise InputError(f"{source}: it has {len(names):,} nodes, and may have 1 to {MAX_NODES:,}")
    if not weighted and any(cells[2:] for _, cells in rows):
        _log.warning(f"{source}: ignored what follows an edge's two nodes")

    numbers, features = {name: i for i, name in enumerate(names)}, {}  # type: ignore[var-annotated]
    for where, (first, second, *rest) in rows:
        if strangers := {first, second} - numbers.keys():
            raise InputError(f"{where}: {excerpt(min(strangers))} is no node of 1 to {len(names)}")
        ends = numbers[first], numbers[second]
        weight = parse_numbers(rest[:1] or [""], where) if weighted else []
        for arc in [ends] if directed else [ends, ends[::-1]]:
            if features.setdefault(arc, weight) != weight:
                raise InputError(f"{where}: this edge has another weight on an earlier line")
    if (count := sum(directed or a <= b for a, b in features)) > MAX_EDGES:
        raise InputError(f"{source}: its {count:,} edges are over the limit of {MAX_EDGES:,}")
    source.report(f"{len(names):,} nodes and {count:,} edges")
    arcs: Any = list(features)
    weights: Any = list(features.values())
    arrays: Any = (
        np.zeros((len(names), 0), np.float32),
        np.array(arcs, np.int32).reshape(len(features), 2),
        np.array(weights, np.float32).reshape(len(features), int(weighted)),
        np.ones(len(names), bool),
    )
    return Named(Graph(*arrays), names)


def _dimacs(name: str, lines: Lines) -> tuple[list[str], Rows]:
    """The nodes, and a row for each edge. Its lines start with "e" or "a", or in PACE's, bare."""
    counts, rows = None, []
    for number, line in lines:
        where, words = f"{name}, line {number}", line.lower().split()
        if counts is None and (found := _PROBLEM_LINE.fullmatch(line)):
            counts = int(found[1]), int(found[2])
        elif words[0] in ("e", "a") and len(words) in (3, 4):
            rows.append((where, [*map(_node, words[1:3]), *words[3:]]))
        elif words[0].isdecimal() and len(words) == 2:
            rows.append((where, [*map(_node, words)]))
        elif words[0][0] != "c" and words[0] != "n":
            raise InputError(f"{where}: expected an edge such as 'e 1 2', not {excerpt(line)}")
    nodes, edges = counts or (0, 0)
    if nodes > MAX_NODES:
        raise InputError(f"{name}: it has {nodes:,} nodes, and may have 1 to {MAX_NODES:,}")
    if len(rows) not in (edges, 2 * edges):  # Some list both directions of what they count once.
        raise InputError(f"{name}: its 'p' line promises {edges:,} edges, and it has {len(rows):,}")
    return [str(node + 1) for node in range(nodes)], rows


def _edge_list(name: str, lines: Lines) -> tuple[list[str], Rows]:
    if sum(bool(re.match(r"e\s+\d+\s+\d", line)) for _, line in lines) > len(lines) / 2:
        raise InputError(f"{name}: DIMACS edges need a line 'p edge NODES EDGES'")
    lines = [(number, _ATTRIBUTES.sub(r" \1", line.partition(" # ")[0])) for number, line in lines]
    table = Table(name, lines, find_separator(lines), None)
    is_table = not {".csv", ".tsv"}.isdisjoint(Path(name.lower()).suffixes)
    rows = _under_header([(where, trimmed(cells)) for where, cells in table.rows], is_table)
    for where, cells in rows:
        if not all(cells[:2] or [""]):
            raise InputError(f"{where}: a node is missing")
        if cells[3:] or (cells[2:] and not is_number(cells[2])):
            advice = "put quotes around a name with spaces, or add a header: source, target"
            cause = f"expected two nodes and at most a weight, but {excerpt(cells[-1])} follows"
            raise InputError(f"{where}: {cause}", advice)
        if not cells[1:] and re.search(r"[\t,;]|^\d+\s+\d+$", cells[0]):
            raise InputError(f"{where}: its nodes are not separated as on the other lines")
        cells[:2] = map(_node, as_names(cells[:2]) or ())
    _refuse_counts(rows)
    names = list(dict.fromkeys(node for _, cells in rows for node in cells[:2]))
    edges = [(where, cells) for where, cells in rows if cells[1:]]
    spellings: dict[str, str] = {}
    for node in names:
        plain = unicodedata.normalize("NFKC", node).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, node)) != node:
            _log.warning(f"{name}: {excerpt(other)} and {excerpt(node)} are read as two nodes")
    if names and not edges:
        raise InputError(f"{name}: no line holds an edge, which is two nodes")
    return sorted(names, key=int) if _are_numbers(names) else names, edges


def _under_header(rows: Rows, is_table: bool) -> Rows:
    """The rows of data, with a header's source and target first."""
    for index, (where, header) in enumerate(rows[:MAX_TITLE_LINES]):
        ends = [[i for i, x in enumerate(header) if re.fullmatch(end, x)] for end in _HEADINGS]
        if all(ends) and not any(map(is_number, header)):
            weights = [i for i, x in enumerate(header) if re.match("(?i)weight|cost|length", x)]
            columns = [ends[0][0], ends[1][0], *weights[:1]]
            data = (row for row in rows[index + 1 :] if row[1] != header)
            return [(at, trimmed(["".join(x[i : i + 1]) for i in columns])) for at, x in data]
        if any(ends) and index == 0 and not header[1:] and header[0].isalpha():
            raise InputError(f"{where}: the header needs two columns, source and target")
    # Other words are a title or a header if there are only numbers under them.
    start = next((i for i, (_, cells) in enumerate(rows) if _are_numbers(cells[:2])), 0)
    numbered = _are_numbers(node for _, cells in rows[start:] for node in cells[:2])
    worded = not any(is_number(node) for _, cells in rows[:start] for node in cells[:2])
    if numbered and worded and start < min(MAX_TITLE_LINES, len(rows) - start + 1):
        return rows[start:]
    if rows and rows[0][1][2:] and not any(map(is_number, rows[0][1])):
        return rows[1:]
    later = {node for _, cells in rows[1:] for node in cells[:2]}
    if is_table and later and rows[0][1][1:] and later.isdisjoint(rows[0][1]) and not numbered:
        advice = "start the file with the header source,target"
        raise InputError(f"{rows[0][0]}: this may be an edge, or a header", advice)
    return rows


def _refuse_counts(rows: Rows) -> None:
    """A first row that counts the nodes and the edges could also be an edge."""
    ends = [node for _, cells in rows for node in cells[:2]]
    if rows and rows[0][1][1:] and _are_numbers(ends):
        where, counts = rows[0]
        holds_all = int(counts[0]) >= max(map(int, ends[2:]), default=0)
        if holds_all and counts[-1] == str(len(rows) - 1):
            raise InputError(
                f"{where}: this may be an edge, or the numbers of nodes and edges",
                "delete it if it counts them, or else move it down",
            )


def _node(cell: str) -> str:
    """7, 07 and 7.0 are one node."""
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell


def _are_numbers(cells: Iterable[str]) -> bool:
    return all(map(_WHOLE.fullmatch, cells))
