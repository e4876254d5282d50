"""The 0/1 knapsack, in the exact numbers of its file."""
