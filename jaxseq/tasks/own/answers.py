"""The solutions of a problem of the user's own as a table, and back as a start for improvement."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.disk import read_json
from jaxseq.files.tables.any_table import read_columns
from jaxseq.files.writing import write_csv
from jaxseq.problems.problem import offers
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.own.instances import OwnInstance
from jaxseq.types import PyTree


def write_solutions(path: Path, instances: Sequence[OwnInstance], solutions: Sequence[Any]) -> None:
    """A row for each entry of each solution, or for each of its rows if it has several axes."""
    named, table = len({instance.name for instance in instances}) > 1, []
    for number, (instance, solution) in enumerate(zip(instances, solutions, strict=True)):
        origin = {"instance": number} | ({"name": instance.name} if named else {})
        for position, entry in enumerate(np.atleast_1d(solution)):
            cells = zip(_headings(entry.shape), entry.ravel().tolist(), strict=True)
            called = {"solution_name": instance.names[entry]} if instance.names else {}
            table.append(origin | dict(cells) | called | {"position": position})
    header = dict.fromkeys(key for row in table for key in row) or [
        "instance",
        *_headings(()),
        "position",
    ]
    write_csv(path, table, list(header))


def _headings(shape: tuple[int, ...]) -> list[str]:
    return [f"solution_{i}" for i in range(np.prod(shape))] if shape else ["solution"]


def read_solution(problem: Any, path: Path, instance: OwnInstance) -> Answer:
    """From the `.csv` or `.json` file that `solve` writes. It is checked against the problem."""
    entry: tuple[int, ...] = ()
    if offers(problem, "solution"):
        blank = jax.eval_shape(lambda x: problem.solution(x, problem.reset(x)), instance.tree)
        entry = blank.shape[1:]
    if path.suffix.lower() == ".json":
        numbers = read_json(path).get("solution")
    else:
        _, positions, *columns = read_columns(path, ["instance", "position", *_headings(entry)])
        numbers = np.transpose(columns)[np.argsort(positions, kind="stable")]
    try:
        answer = Answer(np.array(numbers, float).reshape(-1, *entry))
        start_of(problem, instance.tree, instance, answer)
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: this is no solution to start from: {cause}") from error
    return answer


def start_of(problem: Any, tree: PyTree, instance: OwnInstance, answer: Answer) -> PyTree:
    """The final state of a solution; or for a problem with no `ruin`, its actions [steps]."""
    tree, given, name = jax.device_put(tree), answer.indices, type(problem).__name__
    if offers(problem, "state_of") and offers(problem, "ruin"):
        kind = jax.eval_shape(lambda x: problem.solution(x, problem.reset(x)), tree).dtype
        return problem.state_of(tree, jax.device_put(given.astype(kind)))
    advice = f"its solution is not its actions, so give {name} a ruin and a state_of"
    if given.ndim > 1:
        raise ValueError(advice)
    observe, step, state = jax.jit(problem.observe), jax.jit(problem.step), problem.reset(tree)
    actions = given[: np.flatnonzero(given != -1).max(initial=-1) + 1]
    for position, action in enumerate(actions):
        if action not in np.flatnonzero(observe(tree, state)[1]):
            raise ValueError(f"{name} does not allow {action:g} at position {position}")
        state = step(tree, state, np.int32(action))
    if offers(problem, "solution"):
        made = np.asarray(problem.solution(tree, state))
        if not np.array_equal(made[: len(given)], given):
            raise ValueError(advice)
    if offers(problem, "ruin"):
        return state
    spare = problem.max_steps(tree) - len(actions)
    return np.pad(actions.astype(np.int32), (0, spare), constant_values=-1)
