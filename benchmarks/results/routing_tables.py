"""The tables of improvement search."""

from cells import NOT_RUN, figure, load, table

from jaxseq.tasks.statistics import mean_and_error

SUITES = {
    "X": ("set X", "cvrplib/X/*.vrp"),
    "A": ("set A", "cvrplib/A/*.vrp"),
    "solomon": ("Solomon", "solomon/*.vrp"),
    "roads": ("ORTEC", "roads/*.txt"),
    "atsp": ("asymmetric TSPLIB", "atsp/*.atsp"),
    "matrices": ("TSPLIB's matrices", "tsplib/*.tsp"),
    "tours": ("TSPLIB's coordinates", "tsplib/*.tsp"),
}
# Parts of the names of the files that settings were chosen on.
TUNED_ON = {
    "X": ["n125", "n251", "n401", "n1001"],
    "solomon": ["R108", "R208", "RC104", "RC201"],
    "roads": ["n202", "n238"],
    "atsp": ["ft53", "ftv170", "p43", "rbg323"],
    "matrices": ["brg180", "pa561", "si175"],
    "tours": ["kroA100", "ch150", "a280", "pcb442", "d657", "pr1002"],
}
_SOLVERS = ("routing", "routing_rule", "pyvrp")


def _gaps(suite: str, solver: str) -> dict[str, float | None]:
    return {k: x["gap"] for k, x in load(f"routing/{suite}_{solver}").get("files", {}).items()}


def _mean(gaps: dict[str, float | None], names: list[str], less: dict | None = None) -> str:
    """Of the files that have a feasible answer; with `less`, of the paired differences."""
    if not all(name in gaps and name in (less or gaps) for name in names):
        return NOT_RUN
    pairs = [(gaps[name], less[name] if less else 0) for name in names]
    known = [a - b for a, b in pairs if a is not None and b is not None]
    found = mean_and_error("gap", known)
    shown = figure(found, "gap", 2) if less else f"{found['gap']:z.2f}"
    return shown + f" ({len(known)} feasible)" * (len(known) < len(names))


def improvement() -> str:
    rows = []
    for suite, (label, _) in list(SUITES.items())[:-1]:
        learned, rule, peer = (_gaps(suite, solver) for solver in _SOLVERS)
        cores = [len(load(f"routing/{suite}_{x}").get("devices", [])) for x in _SOLVERS]
        tuned = [name for name in learned if any(x in name for x in TUNED_ON.get(suite, []))]
        parts = {f"**{label}**": [x for x in learned if x not in tuned], "tuned on": tuned}
        for part, names in parts.items():
            means = [_mean(gaps, names) for gaps in (learned, rule, peer)] if names else []
            gains = [_mean(gaps, names, learned) for gaps in (rule, peer)] if names else []
            rows += [[part, len(names), *means, *gains, ", ".join(map(str, cores))]] * bool(names)
    header = "files | count | learned | rule | PyVRP | gain over the rule | gain over PyVRP"
    return table(f"{header} | cores: learned, rule, PyVRP", rows)


def improvement_of_tours() -> str:
    rebuilt = {k: x["gap"] for k, x in load("shipped/tsplib_search")["files"].items()}
    gaps = [*(_gaps("tours", solver) for solver in _SOLVERS), rebuilt]
    names = [f"{name}.tsp" for name in TUNED_ON["tours"]]
    rows = [[name, *(_mean(x, [name]) for x in gaps)] for name in names]
    return table("file | learned | rule | PyVRP | reconstruction", rows)


def routing_gap(suite: str, solver: str) -> str:
    """On the files of a suite that nothing was tuned on."""
    gaps = _gaps(suite, solver)
    return _mean(gaps, [name for name in gaps if not any(x in name for x in TUNED_ON[suite])])
