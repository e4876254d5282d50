"""How far the `paper` presets have been run."""

from cells import NOT_RUN, curve, duration, figure, load, table
from matplotlib.figure import Figure
from search_tables import paper_greedy_gap

STEPS = 250_000
# record: its label, and the paper's gap
TOURS = {
    "tsp20": ("TSP20", paper_greedy_gap(20)),
    "tsp20_fan_in": ("TSP20, but with init_scale=0", ""),
    "tsp50": ("TSP50", paper_greedy_gap(50)),
    "tsp50_fan_in": ("TSP50, but with init_scale=0", ""),
}
SPELLING = "text/spelling_10_0.3_paper_critic"


def paper_presets() -> str:
    rows = []
    for name, (label, paper) in TOURS.items():
        if record := load(f"presets/{name}"):
            spent = f"{record['budget']['steps']:,} of {STEPS:,}", duration(record)
            gap = figure(record["tests"][0], "gap_percent", 2) if "tests" in record else NOT_RUN
            rows.append([label, *spent, f"{curve(record)[1].min():.2f}", paper, gap])
    header = "task | steps | time | best length on validation | test gap, %: paper | ours"
    return table(header, rows)


def preset_curves() -> Figure:
    """A panel for TSP20, one for TSP50, and two for the phases of spelling's actor."""
    tours = [
        (f"TSP{n}", "greedy length", {"paper": x, "init_scale=0": f"{x}_fan_in"})
        for n, x in ((20, "presets/tsp20"), (50, "presets/tsp50"))
    ]
    last = {"log-likelihood": f"{SPELLING}_likelihood", "actor-critic": f"{SPELLING}_actor_critic"}
    spelling = [
        ("spelling, pre-training", "CER, %", {"log-likelihood": "presets/spelling"}),
        ("spelling, last phase", "CER, %", last),
    ]
    picture = Figure((10, 6), layout="constrained")
    panels = zip(picture.subplots(2, 2).flat, tours + spelling, strict=True)
    for axes, (title, measure, names) in panels:
        for label, name in names.items():
            if record := load(name):
                axes.plot(*curve(record), label=label)
        axes.set(title=title, xlabel="step", ylabel=measure)
        axes.locator_params("x", nbins=5)
        axes.grid(alpha=0.3)
        axes.legend()
    return picture
