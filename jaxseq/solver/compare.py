"""Models, searches and classical solvers on the same instances, with paired differences."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.models.saving import Model, first_folder, load_models
from jaxseq.models.settings import settings_in
from jaxseq.solver import preparation
from jaxseq.solver.evaluate import Trial, measure, prepare
from jaxseq.solver.options import read_wishes
from jaxseq.solver.searches import OF_EVERY_SEARCH, SEARCHES
from jaxseq.tasks.measure import Measure
from jaxseq.tasks.own.task import OwnTask
from jaxseq.tasks.statistics import Figures, Row, gap, mean_and_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Entry = str | Path | Model


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What `compare` measured.

    Attributes:
        data: the name of the test set.
        measure: what `mean` is the mean of.
        rows: each has its `name`, its number of `seeds`, `mean`, `gap_percent`, `feasible_percent`,
            `seconds` with compilation, and `behind`: how much worse it is than the first row, on
            the instances that both solved. A figure's error is under `NAME_standard_error`. It is
            over the seeds if there are several, and otherwise over the instances. That of `behind`
            is paired by instance, with the two rows' errors over their seeds added. A mean of
            sentences' BLEU or chrF has sacrebleu's `signature`.
    """

    data: str
    measure: str
    rows: list[Row]

    def plot(self) -> "Figure":
        """Draws how far each row is behind the first, with two standard errors."""
        from jaxseq._support.figures import Picture  # Matplotlib is slow to import.

        figure = Picture((7, 1.2 + 0.35 * len(self.rows)), layout="constrained")
        axes, places = figure.add_subplot(), np.arange(len(self.rows))
        behind, errors = (
            np.array([row[key] for row in self.rows], float)
            for key in ("behind", "behind_standard_error")
        )
        axes.axvline(0, color="lightgrey")
        axes.errorbar(behind, places, xerr=2 * np.nan_to_num(errors), fmt="o", capsize=3)
        axes.set_yticks(places, [row["name"] for row in self.rows], parse_math=False)
        axes.set_xlabel(f"{self.measure} behind the first, ± 2 standard errors", parse_math=False)
        axes.set_ylim(len(places) - 0.5, -0.5)
        return figure


def compare(
    models: Entry | Sequence[Entry] | Mapping[str, Entry],
    instances: Any = None,
    *,
    baselines: Sequence[str] = (),
    search: str | Sequence[str] | None = None,
    problem: str | None = None,
    count: int | None = None,
    size: int | None = None,
    split: str | None = None,
    reference: str | None = None,
    best: str | Path | None = None,
    code: str | Path | None = None,
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """Evaluates each model under each search, and each baseline, on the first model's test set.

    The arguments that are not listed are those of `evaluate`.

    Args:
        models: folders, shipped names or loaded models; in a dictionary, under their rows' names.
            A sweep's folder gives a row for each setting, which is the mean over its seeds.
        search: one or several. Each gets those of the options that it takes.

    >>> from jaxseq import compare
    >>> found = compare("nearest", size=5, count=3, baselines=["exact"], reference="none")
    >>> [(row["name"], row["behind"] <= 0) for row in found.rows]
    [('nearest', True), ('exact', True)]
    """
    reading = {name: options.pop(name, None) for name in READING_OPTIONS}
    tests = {"count": count, "size": size, "split": split, "reference": reference, "best": best}
    tests["problem"] = problem
    common = {"instances": instances, "code": code, "progress": progress, **tests, **reading}
    searches = _searches(search, options)

    # All are read and checked before any is run.
    first, planned = None, list[tuple[str, list[Trial]]]()
    for name, seeds in _settings(models, code):
        for asked in searches:
            first = first or prepare(seeds[0], baselines=baselines, **common, **asked)
            trials = [_like(first, model, common, asked) for model in seeds]
            planned.append((f"{name} {asked['search']}" if searches[1:] else name, trials))
    if first is None:
        raise InputError("the list of models is empty")
    planned[0][1][0] = first

    measured = [(name, list(map(measure, trials))) for name, trials in planned]
    column, total = first.task.measure.name, len(first.tests.instances)
    results = [
        Results(
            name,
            np.array([_column(x.rows, column, total) for x in seeds]),
            float(np.mean([x.summary["seconds"] for x in seeds])),
        )
        for name, seeds in measured
    ]
    leader = measured[0][1][0]
    for name, summary in leader.summary["baselines"].items():
        results.append(Results(name, _column(leader.rows, name, total)[None], summary["seconds"]))
    references = _column(leader.rows, "reference", total)
    rows = compared(results, references, first.task.measure)
    if signature := first.task.measure.signatures().get(column):
        rows = [row | {"signature": signature} for row in rows]
    return Comparison(first.tests.name, column, rows)


def _settings(models: Any, code: str | Path | None) -> Iterator[tuple[str, list[Entry]]]:
    """Each row's name, and the models of its seeds."""
    if isinstance(models, str | os.PathLike | Model):
        models = [models]
    for name, entry in (
        models.items() if isinstance(models, Mapping) else ((None, x) for x in models)
    ):
        if isinstance(entry, Model):
            yield name or load_models(entry, code)[0], [entry]
            continue
        for own, seeds in settings_in(Path(entry)).items():
            yield own.replace(str(Path(entry)), name, 1) if name else own, list(seeds)


def _searches(search: str | Sequence[str] | None, options: Mapping[str, Any]) -> list[dict]:
    """The arguments for each. An option that none takes goes to all, which then refuse it."""
    names = [search] if isinstance(search, str) or not search else list(search)
    takes = [SEARCHES[x].options if x in SEARCHES else {} for x in names]
    shared = {*OF_EVERY_SEARCH, *(x for x in options if not any(x in own for own in takes))}
    return [
        {"search": name} | {x: value for x, value in options.items() if x in own or x in shared}
        for name, own in zip(names, takes, strict=True)
    ]


def _like(first: Trial, entry: Entry, common: Mapping[str, Any], asked: Mapping[str, Any]) -> Trial:
    """The first trial, with another model and search, and no baselines."""
    name, models = load_models(entry, common["code"])
    candidates = [
        task
        for inherit in (False, True)
        for task in preparation.tasks_of(models[0], first_folder(entry), inherit)
    ]
    if isinstance(first.task, OwnTask):  # As for a built-in problem's own pytrees.
        candidates.append(OwnTask(models[0].problem))
    if not (task := next((x for x in candidates if x.name == first.task.name), None)):
        raise InputError(f"{name}: this model is for {candidates[0].name}, not {first.task.name}")
    if task.measure != first.task.measure:
        raise InputError(f"{name}: it measures {task.measure.name}, not {first.task.measure.name}")
    if task.measure.lists_answers:
        job = preparation.plan(task, models, read_wishes(**asked), testing=True)
        return first._replace(
            task=task, job=job._replace(instances=first.job.instances), baselines=()
        )
    own = prepare(entry, baselines=(), **common, **asked)  # Its instances are in its own tokens.
    if (own.tests.name, len(own.tests.instances)) != (first.tests.name, len(first.tests.instances)):
        raise InputError(f"{name}: its test set is not that of the first model", "give --data")
    return own


def _column(rows: Sequence[Row], name: str, total: int) -> np.ndarray:
    """[total], with NaN for an instance that was not reached or not solved."""
    column = np.full(total, np.nan)
    column[[row["instance"] for row in rows]] = np.array([row.get(name) for row in rows], float)
    return column


class Results(NamedTuple):
    """One row's objectives [seeds, instances], which are NaN where there is none."""

    name: str
    objectives: np.ndarray
    seconds: float


def compared(results: Sequence[Results], references: np.ndarray, measure: Measure) -> list[Row]:
    """The rows of a `Comparison`. `references` [instances] are NaN where none is known."""
    first, rows = results[0].objectives, []
    for name, objectives, seconds in results:
        gaps = np.vectorize(gap, [float])(objectives, references, measure.sign)
        rows.append(
            {"name": name, "seeds": len(objectives)}
            | _mean("mean", objectives)
            | _mean("gap_percent", 100 * gaps)
            | {"feasible_percent": 100 * float(np.mean(~np.isnan(objectives)))}
            | {"seconds": round(seconds, 3)}
            | _behind(first, objectives, measure.sign)
        )
    return rows


def _known_means(table: np.ndarray, axis: int) -> np.ndarray:
    return np.ma.masked_invalid(table).mean(axis).filled(np.nan)


def _mean(name: str, table: np.ndarray) -> Figures:
    """Of [seeds, instances]: over the seeds' means, or with one seed, over the instances."""
    samples = _known_means(table, 1) if len(table) > 1 else table[0]
    return mean_and_error(name, samples[~np.isnan(samples)].tolist())


def _behind(first: np.ndarray, other: np.ndarray, sign: int) -> Figures:
    differences = sign * (_known_means(first, 0) - _known_means(other, 0)) + 0.0
    paired = _mean("behind", differences[None])
    if other is first or paired["behind_standard_error"] is None:
        return paired
    of_seeds = (_mean("", x)["_standard_error"] or 0.0 for x in (first, other) if len(x) > 1)
    error = np.linalg.norm([paired["behind_standard_error"], *of_seeds])
    return paired | {"behind_standard_error": float(error)}
