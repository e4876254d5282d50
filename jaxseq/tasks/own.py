"""The task of any problem that has none: its instances are its pytrees, and its score the judge."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from jaxseq._support.errors import InputError
from jaxseq._support.trees import named_leaves, rows, same_structure
from jaxseq.files.disk import naming
from jaxseq.files.inputs import Input
from jaxseq.files.npz import read_npz
from jaxseq.files.writing import write_csv
from jaxseq.problems import (
    Problem,
    ProblemWithDrawing,
    ProblemWithExample,
    ProblemWithGenerator,
    ProblemWithReader,
    ProblemWithRuin,
    ProblemWithRules,
    ProblemWithSize,
    ProblemWithSolution,
)
from jaxseq.problems.problem import offers, warn_of_misfits
from jaxseq.search.programs import Program, decode_batch
from jaxseq.search.rounds import is_selectable
from jaxseq.tasks.rules import Rule, Ruled
from jaxseq.tasks.statistics import Row
from jaxseq.tasks.task import (
    DEAD_END,
    MAX_TEST_SIZE,
    Answer,
    Codec,
    Drawn,
    Packed,
    Signature,
    Task,
    TestSet,
)
from jaxseq.types import PyTree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEST_INSTANCES, _TEST_SEED = 1000, 2**31 + 1234  # Past every seed that a config can give.


class Posed(NamedTuple):
    """One of the problem's own instances, on the host."""

    tree: PyTree
    size: int
    name: str
    names: None = None


class OwnCodec(Codec[Posed]):
    """Stacks the instances that have the same shapes."""

    @property
    def by_score(self) -> bool:
        return is_selectable(self.model.problem)

    def group(self, instance: Posed) -> Hashable:
        return _shapes(instance.tree)

    def pack(self, instances: Sequence[Posed]) -> Packed:
        if offers(problem := self.model.problem, ProblemWithSolution):
            answer = jax.eval_shape(
                lambda x: problem.solution(x, problem.reset(x)), instances[0].tree
            )
            if not isinstance(answer, jax.ShapeDtypeStruct):
                raise InputError(f"{type(problem).__name__}.solution must return one array")
        batch = jax.tree.map(lambda *leaves: np.stack(leaves), *(x.tree for x in instances))
        return Packed(
            batch, instances[0].size, lambda _, *found: _answer(self.model.problem, *found)
        )

    def signature(self, size: int | None) -> Signature:
        if size is not None:
            raise InputError(
                "a size cannot go with a problem of your own; give an example instance"
            )
        example = example_of(self.model.problem)
        return super().signature(size) if example is None else leaves_signature(example)


def leaves_signature(example: PyTree) -> Signature:
    """For a program that takes the leaves of an instance like this one."""
    named, structure = jax.tree.flatten_with_path(example)
    blanks = {jax.tree_util.keystr(path).lstrip("."): np.asarray(x) for path, x in named}
    return Signature(blanks, lambda *leaves: jax.tree.unflatten(structure, leaves))


def example_of(problem: Problem) -> PyTree:
    """Zeros in the shapes of an instance; None if the problem cannot say what one looks like."""
    if offers(problem, ProblemWithGenerator):
        shapes = jax.eval_shape(problem.generate, jax.random.key(0))
    else:
        shapes = jax.eval_shape(problem.example) if offers(problem, ProblemWithExample) else None
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)


def is_like(given: PyTree, example: PyTree) -> bool:
    """Whether it has the example's containers. A named tuple's fields may be None in either."""
    named = isinstance(example, tuple) and type(given) is type(example) is not tuple
    return named or same_structure(given, example)


def resized(problem: Any, size: int) -> Problem:
    """The problem with another `size`."""
    fields = (
        [x.name for x in dataclasses.fields(problem)] if dataclasses.is_dataclass(problem) else []
    )
    if not (offers(problem, ProblemWithSize) and "size" in fields):
        raise InputError(f"size cannot go with {type(problem).__name__}, which has no such field")
    if not 1 <= size <= MAX_TEST_SIZE:
        raise InputError(f"the test set's size must be 1 to {MAX_TEST_SIZE}, not {size}")
    return dataclasses.replace(problem, size=size)  # type: ignore[type-var]


class OwnTask(Task[Posed]):
    """It uses the optional members in `problems.host_members`."""

    instance_type, measure, suffixes = Posed, "score", (".csv",)
    counted = ""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.name = problem, type(problem).__name__
        hosts = ProblemWithDrawing, ProblemWithReader, ProblemWithRules
        warn_of_misfits(problem, ProblemWithRuin, ProblemWithSolution, *hosts)
        self.codecs = {type(problem): OwnCodec}
        self.draws = offers(problem, ProblemWithDrawing)
        self.solvers = list(problem.rules()) if offers(problem, ProblemWithRules) else []

    def posed(self, given: PyTree, name: str) -> list[Posed]:
        """One instance, a list of them, or a batch of them stacked along a first axis."""
        example, parts = example_of(self.problem), given if isinstance(given, list) else [given]
        trees = []
        for part in jax.device_get(parts):
            ranks = {path: np.ndim(x) for path, x in named_leaves(part).items()}
            if example is None:  # Then only a list, or a file's one instance, is no batch.
                extra = {int(part is given and not isinstance(given, list))}
            elif is_like(part, example):
                extra = {ranks[k] - x.ndim for k, x in named_leaves(example).items() if k in ranks}
            else:
                extra = set()
            if extra == {1} and len(counts := set(map(len, jax.tree.leaves(part)))) == 1:
                trees += [rows(part, row) for row in range(counts.pop())]
            elif extra == {0}:
                trees.append(part)
            else:
                wanted = "" if example is None else f", like {jax.tree.map(np.shape, example)}"
                raise InputError(
                    f"{name}: not an instance of {self.name} or a batch of them{wanted}"
                )
        size = functools.cache(lambda shapes: self._size(kinds[shapes], name))
        kinds = {_shapes(tree): tree for tree in trees}
        return [Posed(tree, size(_shapes(tree)), name) for tree in trees]

    def _size(self, tree: PyTree, name: str) -> int:
        try:
            return len(jax.eval_shape(self.problem.inputs, tree)[1])
        except (AssertionError, AttributeError, IndexError, TypeError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{name}: {self.name}.inputs fails on it: {cause}") from error

    def read(self, source: Input) -> list[Posed]:
        for option in source.chosen_options():
            raise InputError(f"--{option} cannot go with {self.name}, which reads its own files")
        if source.is_folder:
            return [one for file in source.files() for one in self.read(file)]
        example, reads = example_of(self.problem), offers(self.problem, ProblemWithReader)
        if source.suffix == ".npz" and example is not None:
            arrays = read_npz(source.path, [name or "arr_0" for name in named_leaves(example)])
            tree = jax.tree.unflatten(jax.tree.structure(example), arrays)
        elif reads:
            try:
                with naming(source.path):
                    tree = self.problem.read(source.path)  # type: ignore[attr-defined]
            except InputError:
                raise
            except (ValueError, LookupError) as error:
                raise InputError(f"{source}: {self.name}.read fails on it: {error!r}") from error
        elif source.suffix == ".npy":
            tree = source.array
        else:
            other = "example() for a .npz file" if example is None else "give a .npz file"
            raise InputError(f"{source}: give {self.name} a method read(path), or {other}")
        return self.posed(tree if isinstance(tree, list) else [tree], source.name)

    def test_set(self, problem: Any, count: int | None, **options: Any) -> TestSet:
        if not offers(problem, ProblemWithGenerator):
            raise InputError(f"{self.name} has no method generate: give instances as --data")
        numbers = np.arange(count or _TEST_INSTANCES)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(_TEST_SEED), numbers)
        instances = self.posed(jax.jit(jax.vmap(problem.generate))(keys), "test")
        return TestSet(f"generated test set of {problem}", instances, [])

    def solve_classically(
        self, solver: str, instances: Sequence[Posed], cache: bool = True
    ) -> list[Answer]:
        program, answers = Program(Rule(), Ruled(self.problem, solver), "greedy"), []
        for instance in instances:
            batch = jax.tree.map(lambda x: np.asarray(x)[None], instance.tree)
            solution, finished, score = rows(jax.device_get(decode_batch(program, {}, batch)), 0)
            answers.append(_answer(self.problem, solution, finished)._replace(score=float(score)))
        return answers

    def judge(self, instance: Posed, answer: Answer, truth: Answer | None) -> Row:
        def objective(answer: Answer | None) -> float | None:
            return float(f"{answer.score:.7g}") if answer and answer.well_formed else None

        return {"score": objective(answer), "reference": objective(truth)}

    def fields(self, instance: Posed, answer: Answer) -> dict[str, Any]:
        fault = None if answer.well_formed else DEAD_END
        return super().fields(instance, answer) | {"fault": fault}

    def describe(self, instance: Posed, fields: Mapping[str, Any]) -> str:
        return "not feasible" if fields["fault"] else f"score {fields['objective']:.6g}"

    def score(self, row: Row, answer: Answer) -> float:
        return answer.score

    def draw(
        self,
        instances: Sequence[Posed],
        answers: Sequence[np.ndarray],
        truths: Drawn,
        titles: Sequence[str],
    ) -> "Figure":
        from jaxseq.tasks.drawing import panels, set_title  # Matplotlib is slow to import.

        if not self.draws:
            return super().draw(instances, answers, truths, titles)
        figure, each = panels(len(instances), 4)
        for axes, instance, answer, title in zip(each, instances, answers, titles, strict=True):
            self.problem.draw(axes, instance.tree, answer)  # type: ignore[attr-defined]
            set_title(axes, title)
        return figure

    def write(self, path: Path, instances: Sequence[Posed], solutions: Sequence[Any]) -> None:
        listed = ((row, x, i) for row, answer in enumerate(solutions) for i, x in enumerate(answer))
        header = ("instance", "solution", "position")
        write_csv(path, [dict(zip(header, row, strict=True)) for row in listed], header)


def _answer(problem: Problem, solution: np.ndarray, finished: bool) -> Answer:
    """Actions, and the solutions of jaxseq's own problems, lose the -1s that pad their end."""
    own = offers(problem, ProblemWithSolution) and not problem.solution.__module__.startswith(
        "jaxseq."
    )
    if solution.ndim == 1 and not own:
        solution = solution[: np.flatnonzero(solution != -1).max(initial=-1) + 1]
    return Answer(solution, bool(finished))


def _shapes(tree: PyTree) -> Hashable:
    leaves, structure = jax.tree.flatten(tree)
    return structure, *map(np.shape, leaves)
