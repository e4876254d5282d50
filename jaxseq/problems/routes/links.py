"""Routes as linked rows of one table, which is changed in place and can undo a round.

For n places, rows 1 to n - 1 are the customers. Rows n to 2n - 1 are copies of the depot: each is
the head of a ring that is one route. Then come a row of totals, a row of notes, and the journal,
which holds each row as it was before this round first changed it.

XLA copies an array that is still to be read after it has been written. So all changes go through
`write`, and what is needed after one is read again from the new table.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxseq._support.kernels import changed_if, pick

# Every row that the journal may hold: its own number, and the last round that changed it.
OWN, CHANGED = 0, 1
# Customers and heads. ROUTE is the head, and 0 for a customer that is in none. EDGE is the cost to
# NEXT, and JOURNEY the time. LEAVE is the earliest departure, and LATEST the latest start.
NEXT, PREVIOUS, ROUTE, EDGE, LEAVE, LATEST, JOURNEY = range(2, 9)
# Heads. SPARE is the next head in the list of those with no customers. FAULTS counts the limits
# on time that the route breaks.
LOAD, SIZE, LENGTH, SPARE, FAULTS = range(9, 14)
# Totals. The cost is HIGH * 2**20 + LOW. FREE begins the list of spare heads. BROKEN is the sum of
# FAULTS, BARRED counts the forbidden roads taken, and OVERLOAD measures what is over capacity.
HIGH, LOW, ROUTES, FREE, PACKING, BROKEN, BARRED, OVERLOAD = range(2, 10)
# Notes, which are not undone: the journal's length, the heads of the routes that were last cut or
# begun, and the rows before the last gaps.
ROUND, SAVED, RECENT, GAPS = 0, 1, range(2, 6), range(6, 10)
_WIDTH, _SLACK = 14, 256  # One write may name a row twice, which is then saved twice.

Changes = Sequence[tuple[Array | int, Mapping[int, Array | int]]]  # Rows, and their new cells.


def places(table: Array) -> int:
    """The n that it was made for."""
    return (len(table) - 2 - _SLACK) // 4


def totals(table: Array) -> int:
    """The number of that row. The notes are the next."""
    return 2 * places(table)


def place_of(table: Array, rows: Array) -> Array:
    """The depot for a head, and otherwise the row's own customer."""
    return jnp.where(rows < places(table), rows, 0)


def empty_table(n: int, day: Array) -> Array:
    """No routes. `day` [2] is when the depot opens and closes."""
    rows = jnp.arange(4 * n + 2 + _SLACK, dtype=jnp.int32)
    own = {OWN: rows, CHANGED: -1}
    heads = own | {NEXT: rows, PREVIOUS: rows, ROUTE: rows, SPARE: rows + 1}
    kinds: list[tuple[Array, Mapping[int, Any]]] = [
        (rows < n, own),
        (rows < 2 * n, heads | {LEAVE: day[0], LATEST: day[1]}),
        (rows == 2 * n, own | {FREE: n}),
        (rows == 2 * n + 1, dict.fromkeys(RECENT, n)),
    ]
    table = jnp.zeros((len(rows), _WIDTH), jnp.int32)
    for chosen, cells in reversed(kinds):
        row = jnp.stack(
            [jnp.broadcast_to(cells.get(column, 0), rows.shape) for column in range(_WIDTH)], axis=1
        )
        table = jnp.where(chosen[:, None], row, table)
    return table


def write(
    table: Array, when: Array, changes: Changes, notes: Mapping[int, Array | int] | None = None
) -> Array:
    """Makes the changes if `when`, which must not be a constant, and journals the rows first."""
    noted = totals(table) + 1
    now, saved = pick(table, noted, ROUND), pick(table, noted, SAVED)
    entries = []
    for row, _ in changes:
        entries.append((noted + 1 + saved, _row(table, row)))
        saved += pick(table, row, CHANGED) != now

    def changed(table: Array) -> Array:
        for slot, entry in entries:
            table = _put(table, slot, 0, entry)
        for row, cells in changes:
            for column, value in {CHANGED: now, **cells}.items():
                table = _put(table, row, column, value)
        for column, value in {SAVED: saved, **(notes or {})}.items():
            table = _put(table, noted, column, value)
        return table

    # All that the loop uses is read before it, whatever XLA fuses.
    return changed_if(when, changed, table)


def next_round(table: Array) -> Array:
    """Begins a round with an empty journal, so that `undone` comes back to here."""
    now = pick(table, totals(table) + 1, ROUND)
    return write(table, now >= 0, [], {ROUND: (now + 1) % 2**30, SAVED: 0})


def undone(table: Array) -> Array:
    """The table as it was after `next_round`, restored from its journal."""
    noted = totals(table) + 1

    def restore(entry: Array, table: Array) -> Array:
        row = _row(table, noted + 1 + entry)
        return changed_if(row[0, OWN] > 0, lambda table: _put(table, row[0, OWN], 0, row), table)

    return jax.lax.fori_loop(jnp.int32(0), pick(table, noted, SAVED), restore, table)


def _row(table: Array, row: Array | int) -> Array:
    return pick(table, row)[None]


def _put(table: Array, row: Array | int, column: int, value: Array | int) -> Array:
    cells, corner = jnp.int32(value).reshape(1, -1), (jnp.int32(row), jnp.int32(column))
    return jax.lax.dynamic_update_slice(table, cells, corner, allow_negative_indices=False)
