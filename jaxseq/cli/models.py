"""`jaxseq models`."""

import argparse
import json
import sys

from rich.console import Console
from rich.table import Table

from jaxseq.models.shipped import card_of, shipped_names


def run(flags: argparse.Namespace) -> None:
    """Prints a row for each shipped model."""
    cards = [{"model": name} | card_of(name) for name in shipped_names()]
    if flags.json:
        print(json.dumps(cards))
        return
    table = Table(*cards[0], box=None, pad_edge=False)
    for card in cards:
        table.add_row(*card.values())
    # Only a terminal has a width to wrap at.
    Console(markup=False, width=None if sys.stdout.isatty() else 10_000).print(table)
