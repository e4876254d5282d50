"""Job shops, plain and flexible: dispatching, and tabu search on the critical path."""
