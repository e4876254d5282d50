"""A problem of the user's own gets `evaluate`, `solve` and the commands."""

import dataclasses
import itertools
import json
import shutil
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from dead_ends import Deadlines, Table
from helpers import length, tiny_model

import jaxseq
from jaxseq.cli import main
from jaxseq.files import read_columns
from jaxseq.problems import TSP
from jaxseq.tasks.own.answers import write_solutions
from jaxseq.tasks.own.instances import OwnInstance

EXAMPLES = Path(__file__).parents[1] / "examples"
MODEL = jaxseq.Model(Table(), {"scores": jnp.zeros((5, 4))}, Deadlines(4, slack=0.3))
BATCH = jax.vmap(MODEL.problem.generate)(jax.random.split(jax.random.key(0), 6))


def shortest(rows):
    def duration(order):
        times = np.linalg.norm(np.diff(rows[order, :2], axis=0, prepend=0.5), axis=1).cumsum()
        return times[-1] if np.all(times <= rows[order, 2]) else np.inf

    return min(duration(list(order)) for order in itertools.permutations(range(4)))


@pytest.mark.parametrize(
    "options",
    [
        {"search": "beam", "beam": 24},
        {"search": "sample", "samples": 256},
        {"search": "improve", "samples": 200},
        pytest.param({"search": "active", "samples": 256}, marks=pytest.mark.slow),
    ],
    ids=lambda options: options["search"],
)
def test_every_search_finds_the_best_whole_solution(options):
    result, best = jaxseq.evaluate(MODEL, BATCH, **options), list(map(shortest, np.array(BATCH)))
    assert result.feasible.all()
    assert -result.scores == pytest.approx(best)
    assert -result.mean == pytest.approx(np.mean(best))
    assert result.standard_error == pytest.approx(np.std(best, ddof=1) / 6**0.5, rel=1e-4)


def test_dead_ends_are_marked_and_left_out_of_the_mean():
    result = jaxseq.evaluate(MODEL, count=50)
    assert result.feasible.tolist() == [len(solution) == 4 for solution in result.solutions]
    assert 0 < result.feasible.sum() < 50
    assert result.mean == pytest.approx(result.scores[result.feasible].mean())


def test_instances_of_several_sizes_and_a_bad_one():
    points = [np.random.default_rng(n).random((n, 2)) for n in (5, 9, 6)]
    result = jaxseq.evaluate(tiny_model(), points, reference="none")
    assert -result.scores == pytest.approx(list(map(length, points, result.solutions)))
    with pytest.raises(jaxseq.InputError, match="not an instance of Deadlines"):
        jaxseq.evaluate(MODEL, BATCH[0, 0])


def test_a_subclass_with_its_own_score_is_never_judged_as_its_parent(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class Doubled(TSP):
        def score(self, instance, state):
            return 2 * super().score(instance, state)

    model = tiny_model()._replace(problem=Doubled(5))
    cities = model.problem.generate(jax.random.key(0))
    found = jaxseq.solve(cities, model=model)
    assert found.objective == pytest.approx(-2 * length(cities.xy, found.solution))
    np.savetxt(path := tmp_path / "cities.csv", cities.xy, delimiter=",")
    for command in (lambda x: jaxseq.solve(x, model=model), lambda x: jaxseq.evaluate(model, x)):
        with pytest.raises(jaxseq.InputError, match=r"give Doubled a method read\(path\)"):
            command(path)
        with pytest.raises(jaxseq.InputError, match="not an instance of Doubled"):
            command(cities.xy)

    @dataclasses.dataclass(frozen=True)
    class Clustered(TSP):
        def generate(self, key):
            return super().generate(key)._replace(xy=jax.random.normal(key, (self.size, 2)))

    found = jaxseq.solve(path, model=model._replace(problem=Clustered(5)))
    assert found.objective == pytest.approx(length(cities.xy, found.solution))


def test_a_table_is_read_by_its_headings(tmp_path, caplog):
    (path := tmp_path / "t.csv").write_text(
        "Notes\nPrizes (€);who;Y;X\n1,5;a;2;3\n4;b;5;6\n", "utf-8"
    )
    assert read_columns(path, ["x", "y", "prize"]).tolist() == [[3, 6], [2, 5], [1.5, 4]]
    assert "ignored 'who'" in caplog.text
    with pytest.raises(jaxseq.InputError, match=r"t\.csv: expected rows under a header of x, z"):
        read_columns(path, ["x", "z"])


@pytest.mark.slow
def test_a_copy_of_the_example_trains_beats_its_rule_and_solves_a_file(
    tmp_path, monkeypatch, capsys
):
    def run(command, status=0):
        assert main(command.split()) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in command else out

    for name in ("orienteering.py", "prizes.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert len(Path("orienteering.py").read_text().splitlines()) <= 150
    keys = {"steps": 120, "decay_steps": 120, "batch_size": 8, "samples": 4, "validation_size": 8}
    run(
        "train orienteering.py --workdir run"
        + "".join(f" --config.{k}={x}" for k, x in keys.items())
    )
    assert "--code" in run("evaluate run", status=2)
    assert "--code" in run("solve prizes.csv --model run", status=2)
    summary = run("evaluate run --code orienteering.py --instances 300 --baseline ratio --json")
    assert summary["score"] > summary["baselines"]["ratio"]["score"]

    found = run("solve prizes.csv --model run --code orienteering.py --plot trip.png --json")
    table, trip = np.loadtxt("prizes.csv", delimiter=",", skiprows=1), [0, *found["solution"]]
    assert length(table[:, :2], trip) <= 2 + 1e-6
    assert found["objective"] == table[trip, 2].sum() > 0
    assert Path("trip.png").read_bytes().startswith(b"\x89PNG")


@dataclasses.dataclass(frozen=True)
class Signs:
    """Gives each number the sign that makes it positive."""

    size: int = 2
    signs: np.ndarray = dataclasses.field(default_factory=lambda: np.array([-1, 1]))

    def generate(self, key):
        return -jax.random.uniform(key, (self.size,))

    def inputs(self, numbers):
        return numbers, jnp.ones(self.size, bool)

    def max_steps(self, numbers):
        return self.size

    def reset(self, numbers):
        return jnp.zeros(self.size, int)

    def observe(self, numbers, state):
        return None, jnp.full(2, jnp.any(state == 0))

    def step(self, numbers, state, action):
        return state.at[jnp.argmax(state == 0)].set(jnp.asarray(self.signs)[action])

    def score(self, numbers, state):
        return state @ numbers

    def solution(self, numbers, state):
        return state


def test_a_solution_is_given_whole_at_any_size_and_from_a_file_of_arrays(tmp_path):
    def model():
        return jaxseq.Model(Table(), {"scores": jnp.zeros((3, 2))}, Signs())

    assert jaxseq.evaluate(model(), size=3, count=1).solutions[0].tolist() == [-1, -1, -1]
    np.savez(tmp_path / "many.npz", np.float32([[-1, -2], [-3, -4]]))
    np.save(tmp_path / "one.npy", np.float32([-1, -2]))
    for _ in range(2):  # The second problem is compared with the first, array and all.
        assert jaxseq.evaluate(model(), tmp_path / "many.npz").scores.tolist() == [3, 7]
    assert jaxseq.solve(tmp_path / "one.npy", model=model()).objective == 3


def with_methods(**methods):
    return MODEL._replace(problem=type("Mine", (Deadlines,), methods)(4, slack=0.3))


def test_a_ruin_that_lacks_an_argument_is_not_dropped_in_silence():
    model = with_methods(ruin=lambda self, x, state: state)
    note = r"Mine.ruin is ignored, as it does not take \(instance, state, key\)"
    with pytest.warns(UserWarning, match=note):
        jaxseq.check_problem(model.problem)
    with pytest.warns(UserWarning, match=note):
        jaxseq.evaluate(model, BATCH)


@pytest.mark.parametrize(
    ("methods", "fault"),
    [
        ({"solution": lambda self, x, state: (x, x)}, "Mine.solution must return one array"),
        ({"rules": lambda self: {"mine": lambda x, state: 1}}, r"'mine' must give .*, not \(\)"),
        (
            {"rules": lambda self: {"mine": lambda x, state: bool(x.sum())}},
            "'mine' fails under jit",
        ),
    ],
)
def test_a_faulty_solution_or_rule_is_named(methods, fault):
    with pytest.raises(jaxseq.InputError, match=fault):
        jaxseq.evaluate(
            with_methods(**methods), BATCH, baselines="mine" * ("rules" in methods) or ()
        )


def test_the_lead_over_a_baseline_is_paired_by_instance():
    result = jaxseq.evaluate(tiny_model(), size=6, count=9, reference="none", baselines="nearest")
    leads = [row["nearest"] - row["length"] for row in result.rows]
    found = result.summary["baselines"]["nearest"]
    assert found["lead"] == pytest.approx(np.mean(leads))
    assert found["lead_standard_error"] == pytest.approx(np.std(leads, ddof=1) / 3)


@dataclasses.dataclass(frozen=True)
class Timed(Deadlines):
    cost_name = "duration"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set").mkdir()
    for name, instance in zip("ab", np.array(BATCH), strict=False):
        np.save(tmp_path / "set" / f"{name}.npy", instance)
    return tmp_path / "set"


def test_a_folder_is_measured_as_costs_by_name_against_the_best_known(folder):
    best = list(map(shortest, np.array(BATCH[:2])))
    (table := folder.with_name("best.csv")).write_text(f"name,best\nb,{best[1] / 2}\na,{best[0]}\n")
    model = MODEL._replace(problem=Timed(4, slack=0.3))
    result = jaxseq.evaluate(model, folder, best=table, search="beam", beam=24)
    assert [row["name"] for row in result.rows] == ["a.npy", "b.npy"]
    assert [row["duration"] for row in result.rows] == pytest.approx(best)
    assert (result.summary["gap_percent"], result.mean) == pytest.approx((50, -np.mean(best)))
    table.write_text("name,best\nc,1\n")
    with pytest.raises(jaxseq.InputError, match=r"best\.csv: it names none of the instances"):
        jaxseq.evaluate(model, folder, best=table)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_improvement_starts_from_a_written_solution(folder, suffix):
    def improved(**options):
        return jaxseq.solve(folder / "a.npy", model=MODEL, start=start, samples=1, **options)

    best, start = jaxseq.solve(folder / "a.npy", model=MODEL, beam=24), folder.with_suffix(suffix)
    assert jaxseq.solve(folder / "a.npy", model=MODEL).solution != best.solution
    if suffix == ".csv":
        write_solutions(start, [OwnInstance(None, 4, "a")], [best.solution])
    else:
        start.write_text(json.dumps(best.as_json()))
    assert (improved().search, improved(heat=(9, 9)).solution) == ("improve", best.solution)
    (start := folder.with_name("bad.json")).write_text('{"solution": [0, 0]}')
    with pytest.raises(jaxseq.InputError, match=r"bad\.json: .* does not allow 0 at position"):
        improved()


def test_a_solution_of_rows_is_a_table_that_reads_back_through_state_of(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class Rows(Signs):
        def solution(self, numbers, state):
            return jnp.stack([jnp.arange(self.size), state], axis=1)

        def state_of(self, numbers, rows):
            return rows[:, 1]

        def ruin(self, numbers, state, key):
            return state

    numbers, path = np.float32([-1, -2]), tmp_path / "rows.csv"
    write_solutions(path, [OwnInstance(numbers, 2, "")], [[[0, 1], [1, -1]]])
    assert path.read_text() == "instance,solution_0,solution_1,position\n0,0,1,0\n0,1,-1,1\n"
    model = jaxseq.Model(Table(), {"scores": jnp.zeros((3, 2))}, Rows())
    found = jaxseq.solve(numbers, model=model, start=path, samples=1)
    assert (found.solution, found.objective) == ([[0, 1], [1, -1]], 1)


def test_a_drawing_gets_axes_that_fit_a_chart():
    model = with_methods(draw=lambda self, axes, x, solution: axes.barh([0, 1], [900, 1000]))
    figure = jaxseq.solve(BATCH[0], model=model).plot()
    figure.draw_without_rendering()
    assert np.ptp(figure.axes[0].get_ylim()) < 3
    assert len(figure.axes[0].get_xticks())
