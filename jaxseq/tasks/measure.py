"""How `evaluate` sums up a task's answers, and what it compares them with."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxseq.tasks.codec import Answer
from jaxseq.tasks.statistics import Figures, Row, gap, mean_and_error, percent

Truths = Sequence[Answer | None]  # For the first instances, the answer to compare with, if any.


class TestSet(NamedTuple):
    """Instances with a name for them all, and the answers that came with them."""

    name: str
    instances: Sequence[Any]
    labels: Truths = ()


@dataclasses.dataclass(frozen=True)
class Measure:
    """A mean objective and its gap. A task with other figures has a subclass.

    Attributes:
        name: the key of the objective in a row of `Task.judge`. The truth's is "reference".
        sign: 1 if a higher objective is better, and otherwise -1.
        lists_answers: whether a row of `evaluate` also holds the size and the answer.
    """

    name: str
    sign: int = 1
    lists_answers: bool = True

    def truths(self, tests: TestSet) -> tuple[str | None, Truths]:
        """Who gives the answers that a gap is to by default, and those for the first instances."""
        return ("file" if any(tests.labels) else None), tests.labels

    def summarise(self, rows: Sequence[Row]) -> Figures:
        """The mean of the rows that have an objective, and their gap to the reference."""
        solved = [row for row in rows if row[self.name] is not None]
        summary = mean_and_error(self.name, [row[self.name] for row in solved])
        if len(solved) < len(rows):
            summary |= percent("valid", [row[self.name] is not None for row in rows])
        shares = (gap(row[self.name], row["reference"], self.sign) for row in rows)
        if not (gaps := [share for share in shares if share is not None]):
            return summary
        if len(gaps) == len(solved):
            summary |= mean_and_error("reference", [row["reference"] for row in solved])
        return summary | percent("gap", gaps) | {"gap_instances": len(gaps)}

    def labels(self) -> Mapping[str, str]:
        """How to print its own figures of `summarise`, in order."""
        return {self.name: f"mean {self.name}"}

    def signatures(self) -> Mapping[str, str]:
        """sacrebleu's signature for each figure that it computes, of the whole set or of a row."""
        return {}

    def title(self, row: Row) -> str:
        """A few words on a row, for a picture."""
        if row[self.name] is None:
            return "no solution"
        beside = "" if row.get("reference") is None else f" (reference {row['reference']:.4g})"
        return f"{self.name} {row[self.name]:.4g}{beside}"
