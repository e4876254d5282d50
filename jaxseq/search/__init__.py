"""Searches that make many solutions and keep the one with the best score.

Each handles one instance, so `jax.vmap` adds a batch. They refuse a problem whose score reads the
answer.
"""

from typing import TYPE_CHECKING

from jaxseq._support.lazy import on_first_use

if TYPE_CHECKING:
    from jaxseq.search.active import active_search
    from jaxseq.search.efficient import efficient_active_search
    from jaxseq.search.ensembles import ensemble_search
    from jaxseq.search.improvement import Improvement, improve
    from jaxseq.search.sampling import sample_search, tune_temperature
    from jaxseq.search.starts import multistart

__all__ = [
    "Improvement",
    "active_search",
    "efficient_active_search",
    "ensemble_search",
    "improve",
    "multistart",
    "sample_search",
    "tune_temperature",
]

_HOMES = {
    "active": "active_search",
    "efficient": "efficient_active_search",
    "ensembles": "ensemble_search",
    "improvement": "Improvement improve",
    "sampling": "sample_search tune_temperature",
    "starts": "multistart",
}
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
