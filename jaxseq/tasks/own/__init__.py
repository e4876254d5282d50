"""The task of any problem that has none: its instances are its pytrees, and its score the judge."""
