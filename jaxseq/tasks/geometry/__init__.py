"""Convex hulls and Delaunay triangulations, which are judged against Qhull."""
