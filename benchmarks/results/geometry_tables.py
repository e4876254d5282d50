"""The tables of geometry from an open edge."""

from cells import figure, instances, load, table
from tables import PAPER_DELAUNAY, PAPER_HULLS


def _any_size(model: str, published: dict[int, str], share: str, label: str) -> str:
    rows = []
    for test in load(f"{model}_sets")["tests"]:
        paper = published.get(test["size"], "") if test["shape"] == "uniform" else ""
        ours = figure(test, "accuracy_percent", 2), figure(test, f"{share}_percent", 3)
        times = [f"{1e3 * test[x]:,.1f}" if x in test else "" for x in ("seconds", "qhull_seconds")]
        rows.append([test["shape"], f"{test['size']:,}", paper, *ours, instances(test), *times])
    return table(f"points | n | exact, paper | exact | {label} | instances | ms | Qhull, ms", rows)


def edge_hulls() -> str:
    published = {n: exact for _, trained, n, exact, _ in PAPER_HULLS if trained == "5-50"}
    return _any_size("convex_hull_edge", published, "area", "area covered")


def edge_triangulations() -> str:
    published = {n: exact for n, exact, _ in PAPER_DELAUNAY}
    return _any_size("delaunay_edge", published, "coverage", "triangles found")
