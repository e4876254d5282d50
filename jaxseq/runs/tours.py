"""What the scripts that learn tours by reinforcement share: the keys of cities, and a picture."""

import jax
import numpy as np

from jaxseq import plots
from jaxseq._support.hosts import is_first_host
from jaxseq._support.trees import rows
from jaxseq.decoding import rollout
from jaxseq.problems import Points
from jaxseq.runs.config import Key
from jaxseq.runs.run import Run

CITY_KEYS = {
    "size": Key(20, "cities in an instance", 1, 1000),
    "min_size": Key(0, "if not 0, sizes are drawn from this to size", 0, "size"),
    "center": Key((True, True, False), "show the cities moved and scaled to fill [-1, 1]²"),
    "show_surroundings": Key(False, "also show how the other cities lie around each"),
}
"""The fields of `problems.TSP`."""


def draw_tours(run: Run, instances: Points) -> None:
    """Draws the saved model's greedy tours of the first eight instances, in `tours.png`."""
    if is_first_host():
        model, shown = run.best(), rows(instances, slice(8))
        played = jax.jit(jax.vmap(lambda instance: rollout(*model, instance)))(shown)
        tours = [actions[actions >= 0] for actions in np.asarray(played.actions)]
        titles = [f"length {-score:.3f}" for score in played.score.tolist()]
        plots.save_figure(
            plots.plot_tours(list(shown.xy), tours, titles), run.workdir / "tours.png"
        )
