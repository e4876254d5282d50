"""A folder for each kind of instance that a user can pose."""
