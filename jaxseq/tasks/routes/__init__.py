"""Routes of vehicles that serve customers from a depot."""
