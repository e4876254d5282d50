"""The rules for the distance between two places, and a map made from distances alone."""

import numpy as np

COORDINATE_RULES = ("EUC_2D", "EXACT_2D", "CEIL_2D", "ATT", "GEO", "MAN_2D", "MAX_2D")  # In files.
EXACT_RULES = ("EUCLIDEAN", "EXACT_2D", "SPHERE")
STRAIGHT_RULES = {"rounded": "EUC_2D", "exact": "EXACT_2D", "truncated": "TRUNC_2D"}
GLOBE_RULES = ("GEO", "SPHERE")
_EARTH_RADIUS = 6371.0088  # The mean, in kilometres.


def measure(rule: str, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The distances [...] between coordinates [..., 2]."""
    match rule:
        case "EUCLIDEAN" | "EXACT_2D":
            return np.hypot(*_offsets(a, b))  # Squares may round to 0.
        case "EUC_2D":
            return _round_half_up(np.sqrt(_squared(a, b)))
        case "TRUNC_2D":
            return rounded(np.sqrt(_squared(a, b)), "truncated")
        case "CEIL_2D":
            return np.ceil(np.sqrt(_squared(a, b)))
        case "ATT":
            return np.ceil(np.sqrt(_squared(a, b) / 10))
        case "MAN_2D":
            return _round_half_up(np.abs(a - b).sum(axis=-1))
        case "MAX_2D":
            return _round_half_up(np.abs(a - b).max(axis=-1))
        case "GEO":
            return _tsplib_great_circle(a, b)
        case "SPHERE":
            chords = np.linalg.norm(on_the_globe(a) - on_the_globe(b), axis=-1)
            return 2 * _EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))
    raise ValueError(f"unknown distance rule {rule!r}")


def rounded(distances: np.ndarray, how: str) -> np.ndarray:
    """Distances [...] "rounded" to whole numbers, "truncated" to one decimal, or left "exact"."""
    if how == "truncated":
        return np.floor(distances * 10 + 1e-9) / 10  # A float's 0.3 may fall just short of it.
    return _round_half_up(distances) if how == "rounded" else distances


def _offsets(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]


def _squared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    across, up = _offsets(a, b)
    return across**2 + up**2


def _round_half_up(x: np.ndarray) -> np.ndarray:
    return np.floor(x + 0.5)


def degrees(rule: str, coordinates: np.ndarray) -> np.ndarray:
    """North and east [..., 2] in decimal degrees. GEO writes 12 degrees and 30 minutes as 12.30."""
    whole = np.trunc(coordinates)
    return whole + (coordinates - whole) * 5 / 3 if rule == "GEO" else coordinates


def on_the_globe(places: np.ndarray) -> np.ndarray:
    """Maps degrees north and east [..., 2] to unit vectors [..., 3]."""
    north, east = np.moveaxis(np.radians(places), -1, 0)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def projected(places: np.ndarray) -> np.ndarray:
    """An equirectangular map [n, 2] at the mean latitude, cut open where it is emptiest."""
    north, east = places.T
    around = np.sort(east % 360)
    edge = around[np.diff(around, prepend=around[-1] - 360).argmax()]
    if np.ptp(east) > 180:
        east = (east % 360 - edge) % 360 + edge
    return np.stack([east * np.cos(np.radians(north.mean())), north], axis=1)


def _tsplib_great_circle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Kilometres, with the format's own π, radius and rounding: the published optima need them."""
    (north_a, east_a), (north_b, east_b) = (
        np.moveaxis(3.141592 * degrees("GEO", x) / 180, -1, 0) for x in (a, b)
    )
    across = np.cos(east_a - east_b)
    cosine = (1 + across) * np.cos(north_a - north_b) - (1 - across) * np.cos(north_a + north_b)
    return np.floor(6378.388 * np.arccos(np.clip(cosine / 2, -1, 1)) + 1)


def scaled_to_plane(distances: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Points [n, 2] that keep distances [n, m] to m of them: multidimensional scaling.

    This is the classical method on the `landmarks` [m], with the others placed by triangulation.
    """
    squares = (distances / (distances.max() or 1.0)) ** 2
    moved = squares[landmarks].mean(axis=0) - squares
    moved -= moved.mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(np.pad(moved[landmarks] / 2, (0, 1)))
    spreads, axes = spreads[:-3:-1], axes[:-1, :-3:-1]
    weights = np.where(spreads > 1e-9, np.maximum(spreads, 1e-9) ** -0.5, 0.0)
    return moved / 2 @ axes * weights * distances.max()
