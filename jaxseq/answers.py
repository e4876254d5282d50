"""Between points on the host and a model on the device."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxseq.batching import batch_mesh, default_chunk_size, map_batch
from jaxseq.decoding import beam_search, rollout
from jaxseq.errors import InputError
from jaxseq.files.models import Model
from jaxseq.networks import Policy, Seq2SeqLSTM
from jaxseq.problems import TSP, ConvexHull, Delaunay, SupervisedTSP, stack_labelled, stack_points
from jaxseq.problems.problem import Problem
from jaxseq.reference.geometry import first_copies
from jaxseq.types import Params, PyTree

DEFAULT_BEAM, MAX_BEAM = 10, 1000
_USUAL_HULL_STEPS = 32  # A hull of 500 uniform points has about 17 corners.
_PointProblem = TSP | ConvexHull | Delaunay | SupervisedTSP


class Answer(NamedTuple):
    """A model's output for one instance. Nothing is added to it or corrected.

    Attributes:
        indices: counted from 0. A tour or a hull [k] without its start repeated, or triangles
            [k, 3]. Empty if the output never ended.
        well_formed: whether it has the form of an answer, be it right or wrong.
    """

    indices: np.ndarray
    well_formed: bool


class Decoding(NamedTuple):
    """How a model is decoded.

    Attributes:
        search: "greedy" or "beam".
        beam: the width, which is 1 for greedy search.
        constrained: whether only well-formed output is allowed.
    """

    search: str
    beam: int
    constrained: bool


def problem_name(problem: Problem) -> str:
    """The name that the command line has for a model's problem."""
    match problem:
        case TSP() | SupervisedTSP():
            return "tsp"
        case ConvexHull():
            return "convex_hull"
        case Delaunay():
            return "delaunay"
    raise InputError(f"the model was trained on {type(problem).__name__}, which has no solver here")


def choose_decoding(
    problem: Problem,
    search: str | None = None,
    beam: int | None = None,
    constrained: bool | None = None,
) -> Decoding:
    """Checks what a user asked for, and fills in the rest as the problem's paper decodes."""
    if search is None:
        search = "greedy" if isinstance(problem, TSP) and beam is None else "beam"
    if search not in ("greedy", "beam"):
        raise InputError(f"search must be 'greedy' or 'beam', not {search!r}")
    if beam is not None and search != "beam":
        raise InputError(f"a beam's width cannot go with {search} search")
    if beam is not None and not 1 <= beam <= MAX_BEAM:
        raise InputError(f"the beam's width must be 1 to {MAX_BEAM}, not {beam}")
    if constrained is False and isinstance(problem, TSP):
        raise InputError("this model was trained with visited cities masked: it is constrained")
    if constrained is None:
        constrained = getattr(problem, "constrained", True)
    return Decoding(search, (beam or DEFAULT_BEAM) if search == "beam" else 1, bool(constrained))


def decode(model: Model, instances: Sequence[np.ndarray], decoding: Decoding) -> list[Answer]:
    """The most probable output found for each array [n, 2]."""
    name, policy, problem = problem_name(model.problem), model.policy, model.problem
    assert isinstance(problem, _PointProblem)
    if not isinstance(problem, TSP):
        problem = dataclasses.replace(problem, constrained=decoding.constrained)
    shown = [np.arange(len(xy)) for xy in instances]
    if isinstance(policy, Seq2SeqLSTM):
        fits = policy.positions - (not isinstance(problem, TSP))
        if other := set(map(len, instances)) - {fits}:
            raise InputError(f"this baseline model takes exactly {fits} points, not {min(other)}")
    elif name != "tsp":
        shown = [first_copies(xy) for xy in instances]  # No model has seen a point twice.

    points = [xy[rows] for xy, rows in zip(instances, shown, strict=True)]
    outputs = _outputs(_Program(policy, problem, decoding.beam), model.params, points)
    answers = []
    for output, rows in zip(outputs, shown, strict=True):
        if isinstance(problem, TSP):
            indices, well_formed = np.asarray(output)[: len(rows)], True
        else:
            indices, well_formed = parse_output(name, output, len(rows))
        answers.append(Answer(rows[indices], well_formed))
    return answers


def parse_output(problem: str, output: np.ndarray | None, size: int) -> Answer:
    """Reads the points chosen before the end token, or None if that never came."""
    longest = 3 * (2 * size - 5) if problem == "delaunay" else size + 1
    if output is None or len(output) > longest:  # Only padding gave it the room to end.
        output = np.zeros(0, int)
    if problem == "delaunay":
        triangles = np.sort(output[: len(output) // 3 * 3].reshape(-1, 3), axis=1)
        whole = 0 < triangles.size == len(output) and np.diff(triangles).all()
        return Answer(triangles, bool(whole))
    closed = len(output) > 1 and output[0] == output[-1]
    cycle = output[:-1] if closed else output
    fewest = size if problem == "tsp" else 3
    return Answer(cycle, bool(closed and len(set(cycle.tolist())) == len(cycle) >= fewest))


@dataclasses.dataclass(frozen=True)
class _Program:
    """What a compiled decoder is cached under."""

    policy: Policy
    problem: _PointProblem
    beam: int
    steps: int | None = None

    def __hash__(self) -> int:
        return hash(type(self.policy))  # A user's policy may have a list among its fields.


def _outputs(
    program: _Program, params: Params, instances: list[np.ndarray]
) -> list[np.ndarray | None]:
    """Each instance's solution, or None if it never ended. Similar sizes share a batch."""
    outputs: dict[int, np.ndarray | None] = {}
    by_size = sorted(range(len(instances)), key=lambda i: len(instances[i]))
    for _, group in itertools.groupby(by_size, key=lambda i: len(instances[i]).bit_length()):
        rows, limits = list(group), [program.steps]
        # A best beam that has ended stays the best, so most hulls need far fewer steps than n.
        if isinstance(program.problem, ConvexHull) and len(instances[rows[-1]]) > _USUAL_HULL_STEPS:
            limits.insert(0, _USUAL_HULL_STEPS)
        for steps in limits:
            limited = dataclasses.replace(program, steps=steps)
            found = _run(limited, params, [instances[i] for i in rows]) if rows else []
            outputs |= dict(zip(rows, found, strict=True))
            rows = [i for i in rows if outputs[i] is None]
    return [outputs[i] for i in range(len(instances))]


def _run(program: _Program, params: Params, instances: list[np.ndarray]) -> list[np.ndarray | None]:
    batch = (stack_points if isinstance(program.problem, TSP) else stack_labelled)(instances)
    with jax.set_mesh(batch_mesh() if len(instances) > 1 else None):
        solutions, finished = jax.device_get(_decode_batch(program, params, batch))
    return [row[row >= 0] if done else None for row, done in zip(solutions, finished, strict=True)]


@functools.partial(jax.jit, static_argnums=0)
def _decode_batch(program: _Program, params: Params, batch: PyTree) -> tuple[jax.Array, jax.Array]:
    """Solutions [batch, m], and whether each one ended [batch]."""
    policy, problem, steps = program.policy, program.problem, program.steps

    def decode_one(params: Params, instance: PyTree) -> tuple[jax.Array, jax.Array]:
        if program.beam == 1:
            best = rollout(policy, params, problem, instance, steps=steps)
        else:
            beams = beam_search(policy, params, problem, instance, program.beam, steps=steps)
            # With all its steps taken, a beam that has not ended never will.
            winner = jnp.argmax(beams.finished) if steps is None else 0
            best = jax.tree.map(lambda x: x[winner], beams)
        return problem.solution(instance, best.final_state), best.finished

    return map_batch(decode_one, params, batch, default_chunk_size(program.beam))
