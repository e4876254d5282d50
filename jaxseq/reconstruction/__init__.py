"""Reconstruction search: a policy solves small pieces of a solution again, and the better stay."""
