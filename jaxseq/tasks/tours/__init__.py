"""Tours: of points in a plane, of places on the globe, or under a matrix of distances."""
