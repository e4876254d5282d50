"""Tables as people save them: their cells, numbers, times and named columns."""
