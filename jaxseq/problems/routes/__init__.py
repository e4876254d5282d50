"""Vehicle routes: built stop by stop, or ruined and rebuilt."""
