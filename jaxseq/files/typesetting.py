"""A table of text as Markdown or LaTeX. Its first row is the header, and its cells stay text."""

import re
from collections.abc import Sequence

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}

Cells = Sequence[Sequence[str]]


def as_markdown(rows: Cells) -> str:
    """With all but the first column on the right."""
    escaped = [
        [re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(x)) for x in row] for row in rows
    ]
    escaped.insert(1, ["---", *["---:"] * (len(rows[0]) - 1)])
    return "".join(f"| {' | '.join(row)} |\n" for row in escaped)


def as_latex(rows: Cells) -> str:
    """A `tabular` that needs no package."""
    signs = str.maketrans(_LATEX)
    header, *body = (
        " & ".join(_one_line(x).translate(signs) for x in row) + r" \\" for row in rows
    )
    columns = "l" + "r" * (len(rows[0]) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _one_line(cell: str) -> str:
    return " ".join(cell.split())
