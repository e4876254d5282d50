"""Routing on costs: tours, capacities, fleets, time windows and limits on length."""
