"""Spelling correction and translation."""
