"""`jaxseq solve`."""

import argparse
import dataclasses
import json

from jaxseq.files import read_tsplib, write_tour
from jaxseq.files.disk import check_output
from jaxseq.solving import solve


def run(flags: argparse.Namespace) -> None:
    """Solves the file, writes what was asked for and prints the result."""
    if flags.output:
        check_output(flags.output, [".tour"], [flags.file])
    if flags.plot:
        check_output(flags.plot, [".png", ".svg", ".pdf"], [flags.file])
    cities = read_tsplib(flags.file)
    found = solve(
        cities, model=flags.model, problem=flags.problem, search=flags.search, seed=flags.seed
    )
    headline = f"{cities.name}: {found.size} cities, length {found.objective} ({cities.rule})"
    if flags.output:
        write_tour(flags.output, cities, found.solution)
    if flags.plot:
        from jaxseq.plots import plot_tours, save_figure

        save_figure(plot_tours([cities.plane()], [found.solution], [headline]), flags.plot)
    if flags.json:
        print(json.dumps(dataclasses.asdict(found)))
    else:
        print(f"{headline}, {found.search} search in {found.seconds:.1f} s")
        print("tour, counted from 0 in file order:", *found.solution)
