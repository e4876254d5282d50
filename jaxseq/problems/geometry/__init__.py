"""Convex hulls and Delaunay triangulations: as the paper poses them, and edge by edge."""
