"""Tours: masked, as the supervised paper poses them, and through a window."""
