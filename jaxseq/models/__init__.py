"""Saving, loading and exporting a model. The folders here are the shipped ones."""
