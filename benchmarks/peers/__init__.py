"""One worker for each library that is compared, and the harness that runs them."""
