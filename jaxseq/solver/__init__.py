"""`solve` and `evaluate`: their options, their searches, and the one driver that runs those."""
