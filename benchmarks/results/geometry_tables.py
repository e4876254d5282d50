"""The tables of geometry from an open edge. Figures written out here are Vinyals et al.'s."""

from cells import figure, instances, load, table

PAPER_HULLS, PAPER_TRIANGLES = {10: "87.0", 50: "69.6", 500: "1.3"}, {10: "22.6", 50: "0"}


def _any_size(model: str, published: dict[int, str], share: str, label: str) -> str:
    rows = []
    for test in load(f"{model}_sets")["tests"]:
        paper = published.get(test["size"], "") if test["shape"] == "uniform" else ""
        ours = figure(test, "accuracy_percent", 2), figure(test, f"{share}_percent", 3)
        times = [f"{1e3 * test[x]:,.1f}" if x in test else "" for x in ("seconds", "qhull_seconds")]
        rows.append([test["shape"], f"{test['size']:,}", paper, *ours, instances(test), *times])
    return table(f"points | n | exact, paper | exact | {label} | instances | ms | Qhull, ms", rows)


def edge_hulls() -> str:
    return _any_size("convex_hull_edge", PAPER_HULLS, "area", "area covered")


def edge_triangulations() -> str:
    return _any_size("delaunay_edge", PAPER_TRIANGLES, "coverage", "triangles found")
