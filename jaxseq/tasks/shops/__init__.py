"""Job shops, plain and flexible."""
