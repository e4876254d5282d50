"""A file or an array in, a checked solution out."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.answers import Answer, decode, in_pieces, polish, rebuilt
from jaxseq.files import Cities, Customers, Inventory
from jaxseq.files.inputs import Input
from jaxseq.files.kinds import Posed, parse_posed, posed_problem
from jaxseq.judging import judge
from jaxseq.labels import GEOMETRY_SOLVERS
from jaxseq.metrics import is_simple, polygon_area
from jaxseq.models import shipped
from jaxseq.models.saving import Model, Models, is_shipped, load_models
from jaxseq.names import PROBLEMS
from jaxseq.reference.geometry import rescaled
from jaxseq.settings import Decoding, choose_decoding, problem_name
from jaxseq.solutions import Solution, with_instance


def solve(
    instance: ArrayLike | str | Path | Posed,
    *,
    model: Models | None = None,
    problem: str | None = None,
    capacity: float | str | None = None,
    columns: str | Sequence[str] | None = None,
    decimal: str | None = None,
    search: str | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    beam: int | None = None,
    constrained: bool | None = None,
    samples: int | None = None,
    batch_size: int | None = None,
    temperature: float | None = None,
    learning_rate: float | None = None,
    from_scratch: bool = False,
    polish: bool = False,
) -> Solution | list[Solution]:
    """Solves an instance with a trained model. The instance's units do not change the answer.

    Ctrl-C stops a search as `seconds` does. Sampling and active search return the greedy solution
    if they find none better.

    Args:
        instance: rows [n, 2] of (x, y) or of (weight, value), distances [n, n], a file for
            `read_points`, `read_knapsacks` or `read_cvrplib`, or one instance that those have read.
        model: a model's or a run's folder, a shipped model's name, or what `load_model` made of
            one. A list of k, or a folder of k models, gives greedy@k. By default it is the
            problem's shipped model.
        problem: "tsp", "knapsack", "convex_hull", "delaunay" or "cvrp". By default it is the
            model's, or else what the instance poses: points are a TSP.
        capacity: of a knapsack; by default, the file's.
        columns: what each column of a table or an array holds, such as "name,lon,lat" or
            "value,weight". It stands in place of the table's header.
        decimal: "point" or "comma", for a table whose numbers do not show it, such as 1,234.
        search: "reconstruct", "greedy", "sample", "beam" or "active". By default it is the first
            of these that takes the options given, but reconstruction is only for a windowed or a
            shipped model, and a supervised pointer network starts at "beam", as its paper does.
        seconds: stop about then, and return the best so far. A greedy solution is always finished.
        seed: of sampling. If it is given, the model also reads the input in a random order.
        beam: the beam's width; by default, 10.
        constrained: allow only well-formed output; by default, as in the model's paper.
        samples: solutions to draw; by default, 100 batches, or as many as `seconds` allows. For
            reconstruction, pieces to rebuild; by default, as many as a few seconds allow.
        batch_size: solutions drawn at once; by default 128, and fewer above 200 cities. Or pieces.
        temperature: of the sampling; by default, 1.
        learning_rate: of active search; by default 2e-4, and 1e-3 from scratch.
        from_scratch: start active search from fresh weights of the model's shape.
        polish: shorten the tour by 2-opt and Or-opt, once the search has stopped.

    Returns:
        The solution, or for a folder or a file of many knapsacks, a list with one for each.

    Raises:
        InputError: if the instance, the model or an option cannot be used.
    """
    source = _as_source(instance, columns, decimal)
    label, models = choose_models(source, model, problem, capacity)
    instances = read_instances(source, problem_name(models[0].problem), capacity)
    decoding = choose_decoding(
        models, search, constrained, is_thorough(model, models), seconds=seconds, seed=seed,
        beam=beam, samples=samples, batch_size=batch_size, temperature=temperature,
        learning_rate=learning_rate, from_scratch=from_scratch, polish=polish,
    )  # fmt: skip
    found = solve_each(instances, label, models, decoding)
    return found if is_many(source, found) else found[0]


def _as_source(
    instance: ArrayLike | str | Path | Posed,
    columns: str | Sequence[str] | None,
    decimal: str | None,
) -> Input | Posed:
    if isinstance(instance, str | os.PathLike):
        return Input(Path(instance), columns, decimal)
    if not isinstance(instance, Posed):
        return Input(Path("the array"), columns, decimal, given=instance)
    if columns is not None or decimal is not None:
        raise InputError(f"{instance.name}: it has been read, so it takes no columns or decimal")
    return instance


def is_many(source: Input | Posed, found: Sequence[Solution]) -> bool:
    """Whether the result is a list. A folder's is, however few files it holds."""
    return len(found) > 1 or (isinstance(source, Input) and source.is_folder)


def choose_models(
    source: Input | Posed, model: Models | None, problem: str | None, capacity: float | str | None
) -> tuple[str, list[Model]]:
    """A name for the models that are to solve this, and each of them loaded."""
    if problem not in (None, *PROBLEMS):
        raise InputError(f"problem must be one of {', '.join(PROBLEMS)}, not {problem!r}")
    if model is None:
        problem = problem or ("knapsack" if capacity is not None else _posed(source))
        return problem, load_models(shipped.FOLDER / problem)[1]
    label, models = load_models(model)
    if problem not in (None, trained := problem_name(models[0].problem)):
        raise InputError(f"{label}: this model is for the problem {trained}, not {problem}")
    return label, models


def _posed(source: Input | Posed) -> str:
    if isinstance(source, Input):
        return posed_problem(source)
    return {Inventory: "knapsack", Customers: "cvrp"}.get(type(source), "tsp")


def is_thorough(asked: Models | None, models: Sequence[Model]) -> bool:
    """Reconstruction starts a knapsack from a heuristic, so a user's own model must ask for it."""
    return asked is None or problem_name(models[0].problem) != "knapsack" or is_shipped(asked)


def read_instances(
    source: Input | Posed, problem: str, capacity: float | str | None
) -> Sequence[Posed]:
    """Whatever `solve` was given, as instances that a model for this problem can take."""
    if capacity is not None and (problem != "knapsack" or isinstance(source, Inventory)):
        raise InputError("a capacity goes only with a knapsack model, and a file or an array")
    kind = {"knapsack": Inventory, "cvrp": Customers}.get(problem, Cities)
    if not isinstance(source, Input | kind):
        raise InputError(f"a model for {problem} cannot solve {type(source).__name__}")
    instances = parse_posed(source, problem, capacity) if isinstance(source, Input) else [source]
    if isinstance(instances[0], Cities):
        instances[0].check_fits(problem)
    return instances


def solve_each(
    instances: Sequence[Posed], label: str, models: Sequence[Model], decoding: Decoding
) -> list[Solution]:
    """Searches, and checks each answer in the instance's own numbers."""
    problem, began = problem_name(models[0].problem), time.perf_counter()
    if in_pieces(models, decoding):
        found = rebuilt(models[0], instances, decoding)
    else:
        found = _decode_shuffled(models, instances, decoding)
    seconds = (time.perf_counter() - began) / len(instances)

    if missed := sum(not answers[-1].candidates for answers in found):
        share = f"{missed} of {len(found)} solutions are" if len(found) > 1 else "the solution is"
        by_ratio = (problem, decoding.search) == ("knapsack", "reconstruct")
        start = "value-by-weight greedy's, not the model's" if by_ratio else "greedy"
        print(f"the search stopped before its first result, so {share} {start}", file=sys.stderr)

    solutions = []
    for instance, answers in zip(instances, found, strict=True):
        answer, objective, exact = _checked(problem, instance, answers, decoding.search)
        unpolished, began = objective if decoding.polish else None, time.perf_counter()
        if decoding.polish:
            answer, objective, _ = _checked(problem, instance, [polish(instance, answer)], "")
        indices = np.sort(answer.indices) if problem == "knapsack" else answer.indices
        solution = instance.routes(indices) if isinstance(instance, Customers) else indices.tolist()
        solutions.append(
            Solution(
                problem=problem,
                size=instance.size,
                solution=solution,
                objective=objective,
                model=label,
                search=decoding.search,
                seconds=round(seconds + time.perf_counter() - began, 3),
                exact=exact,
                name=instance.name,
                candidates=max(answers[-1].candidates, 1),
                unpolished=unpolished,
                solution_names=_named(solution, instance.names) if instance.names else None,
            )
        )
    return list(map(with_instance, solutions, instances))


def _named(indices: list, names: Sequence[str]) -> list:
    return [_named(x, names) if isinstance(x, list) else names[x] for x in indices]


def _decode_shuffled(
    models: Sequence[Model], instances: Sequence[Posed], decoding: Decoding
) -> list[list[Answer]]:
    """With a seed, a model that reads a sequence reads it in a random order."""
    if routings := [x for x in instances if isinstance(x, Customers)]:
        return decode(models, routings, decoding)
    orders = [np.arange(x.size) for x in instances]
    if decoding.seed is not None:
        orders = [np.random.default_rng(decoding.seed).permutation(order) for order in orders]
    inputs = [
        x.for_model()[order] if isinstance(x, Cities) else x.reordered(order)
        for x, order in zip(instances, orders, strict=True)
        if not isinstance(x, Customers)
    ]
    found = zip(orders, decode(models, inputs, decoding), strict=True)
    return [[a._replace(indices=order[a.indices]) for a in answers] for order, answers in found]


def _checked(
    problem: str, instance: Posed, answers: list[Answer], search: str
) -> tuple[Answer, int | float | None, bool | None]:
    """The answer to return, its objective, and whether it is exact."""
    if isinstance(instance, Inventory):
        best = max(answers, key=lambda answer: instance.packed_value(answer.indices))
        return best, instance.packed_value(best.indices), None
    last = answers[-1]
    if problem in GEOMETRY_SOLVERS and isinstance(instance, Cities):
        truth = GEOMETRY_SOLVERS[problem](instance.plane())
        return last, _area(instance.plane(), last), judge(problem, instance, last, truth)["exact"]
    if search != "beam":
        last = min(answers, key=lambda a: instance.tour_length(a.indices) if a.well_formed else 0)
    return last, judge(problem, instance, last, None)["length"], None


def _area(xy: np.ndarray, answer: Answer) -> float | None:
    corners = xy[answer.indices]
    if not answer.well_formed:
        return None
    if corners.ndim == 3:
        return sum(map(polygon_area, corners))
    return polygon_area(corners) if is_simple(rescaled(corners)) else None
