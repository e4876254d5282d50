"""Hulls and triangulations that grow from an open edge, so that one policy serves every size."""
