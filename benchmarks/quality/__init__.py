"""How good the answers are: the figures of `docs/results.md` and `docs/solver-results.md`."""
