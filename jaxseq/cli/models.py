"""`jaxseq models`."""

import argparse
import json

from jaxseq.models.shipped import card_of, shipped_names


def run(flags: argparse.Namespace) -> None:
    """Prints a row for each shipped model."""
    cards = [{"model": name} | card_of(name) for name in shipped_names()]
    if flags.json:
        print(json.dumps(cards))
        return
    rows = [list(cards[0]), *(list(card.values()) for card in cards)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
