"""The figure that every plot is drawn on, and its bytes."""

import io
import warnings

from matplotlib.figure import Figure


class Picture(Figure):
    """A notebook shows a plain `Figure` only once pyplot has drawn something."""

    def _repr_png_(self) -> bytes:
        return as_png(self)


def as_png(figure: Figure) -> bytes:
    """The figure at a size that suits a notebook."""
    return rendered(figure, "png", dpi=80)


def rendered(figure: Figure, kind: str, dpi: int) -> bytes:
    """The figure as a file of a kind such as "png" or "svg"."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # It is drawn as a box.
        figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()
