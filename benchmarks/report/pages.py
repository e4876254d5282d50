"""Puts a function's result between `<!-- generated: FUNCTION ARGUMENT... -->` and its end."""

import re
from pathlib import Path

from benchmarks.report import (
    bahdanau,
    bello,
    graphs,
    headline,
    plots,
    pretrained,
    shops,
    solvers,
    speed,
    vinyals,
)
from benchmarks.report.cells import markdown
from jaxseq.files.writing import write_file
from jaxseq.plots import save_figure

ROOT = Path(__file__).parents[2]
PAGES = ("README.md", "docs/*.md", "benchmarks/README.md", "jaxseq/models/*/README.md")
BLOCK = re.compile(r"<!-- generated: ([^>]+) -->.*?<!-- end -->", re.DOTALL)
MODULES = (headline, vinyals, bello, bahdanau, graphs, shops, solvers, speed, pretrained)


def generated(block: re.Match[str]) -> str:
    """A block with its present content."""
    name, *arguments = block[1].split()
    made = next(vars(module)[name] for module in MODULES if name in vars(module))(*arguments)
    text = made if isinstance(made, str) else markdown(made)
    return f"<!-- generated: {block[1]} -->\n\n{text}\n\n<!-- end -->"


def report(check: bool = False) -> None:
    """Writes the manual's tables and plots from the records. --check only compares the tables."""
    for path in (path for pattern in PAGES for path in ROOT.glob(pattern)):
        if (page := BLOCK.sub(generated, before := path.read_text("utf-8"))) != before:
            if check:
                raise SystemExit(f"{path} is out of date: run python -m benchmarks report")
            write_file(path, page)
    pictures = {plots.presets: "benchmarks", plots.text_curves: "docs"}
    pictures |= dict.fromkeys((plots.ratios, plots.equal_time, plots.fitting), "docs")
    for draw, folder in () if check else pictures.items():
        save_figure(draw(), ROOT / folder / f"{draw.__name__}.png")
    if shops.has_curves() and not check:
        save_figure(shops.gap_against_time(), ROOT / "docs" / "shops.png")
