"""The table and the plot of the public job shops."""

from collections.abc import Sequence
from statistics import mean

from matplotlib.figure import Figure

from benchmarks.records import Record, load
from benchmarks.report.cells import NOT_RUN, Table

SECONDS = 10
MARKS = [step / 2 for step in range(1, 2 * SECONDS + 1)]
RULES = ("most_work", "most_operations", "first_in", "shortest")
TIMED = {"ours": "`jobshop`", "control": "`jobshop_rule`, the control", "cp_sat": "CP-SAT"}

TAILLARD = [f"ta{size}{number}" for size in range(8) for number in range(1, 6)]
BRANDIMARTE = [f"mk{number:02}" for number in range(1, 11)]
TUNED_ON = [f"ta{size}{number}" for size in range(5) for number in (1, 2)]
TUNED_ON += ["ta51", "ta61", "ta71", "mk01", "mk06", "mk10"]
SUITES = {"Taillard": TAILLARD, "Brandimarte": BRANDIMARTE}


def _rows(solver: str, names: Sequence[str]) -> list[Record]:
    """Empty unless the solver has run on them all."""
    files = load(f"shops/{solver}").get("files", {})
    return [files[name] for name in names] if files.keys() >= set(names) else []


def _gap(makespan: float, row: Record) -> float:
    return 100 * (makespan / row["best"] - 1)


def _cell(rows: Sequence[Record], key: str) -> str:
    if not (gaps := [_gap(row[key], row) for row in rows if row[key] is not None]):
        return "no schedule" if rows else NOT_RUN
    missed = len(rows) - len(gaps)
    return f"{mean(gaps):.2f}" + f", without {missed} unsolved" * bool(missed)


def shop_gaps() -> Table:
    columns = {}
    for suite, names in SUITES.items():
        tuned, rest = ([x for x in names if (x in TUNED_ON) == side] for side in (True, False))
        columns[f"{suite}, all {len(names)}"] = names
        columns[f"{suite}, {len(tuned)} tuned on"] = tuned
        columns[f"{suite}, {len(rest)} others"] = rest
    yield " | ".join(["mean gap, %", *columns])
    methods = [(f"the rule `{rule}`", "rules", rule) for rule in RULES]
    methods += [("`jobshop`, greedy", "greedy", "makespan")]
    methods += [(f"{label}, {SECONDS} s", solver, "makespan") for solver, label in TIMED.items()]
    for label, solver, key in methods:
        yield label, *(_cell(_rows(solver, names), key) for names in columns.values())


def shop_greedy_time() -> str:
    words = "Greedy search on 100 jobs and 20 machines, once compiled"
    if not (rows := _rows("greedy", TAILLARD[-5:])):
        return f"{words}: {NOT_RUN}."
    seconds, cores = mean(x["seconds"] for x in rows), len(load("shops/greedy")["devices"])
    return f"{words}: {seconds:.2f} s on {cores} cores."


def has_curves() -> bool:
    return any(_untuned(solver, names) for solver in TIMED for names in SUITES.values())


def shop_picture() -> str:
    if not has_curves():
        return f"Gap against time: {NOT_RUN}."
    return "![Gap against time, on the files that nothing was tuned on](shops.png)"


def _untuned(solver: str, names: Sequence[str]) -> list[Record]:
    return _rows(solver, [name for name in names if name not in TUNED_ON])


def untuned_taillard(solver: str) -> str:
    """The mean gap on the files that nothing was tuned on."""
    return _cell(_untuned(solver, TAILLARD), "makespan")


def gap_against_time() -> Figure:
    """A line begins once its solver has a schedule for every file."""
    picture = Figure((10, 3.8), layout="constrained")
    for axes, (suite, names) in zip(picture.subplots(1, 2), SUITES.items(), strict=True):
        for colour, (solver, label) in enumerate(TIMED.items()):
            rows = _untuned(solver, names)
            whole = [i for i in range(len(MARKS)) if rows and all(x["curve"][i] for x in rows)]
            gaps = [mean(_gap(row["curve"][i], row) for row in rows) for i in whole]
            times = [MARKS[i] for i in whole]
            axes.plot(times, gaps, ".-", c=f"C{colour}", label=label.replace("`", ""))
        axes.set(title=suite, xlabel="seconds", ylabel="mean gap, %", xlim=(0, SECONDS + 0.3))
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
    picture.legend(handles=axes.lines, loc="outside right center")
    return picture
