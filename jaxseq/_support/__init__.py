"""What every layer may use: devices, hosts, pytrees, errors and display. None of it is public."""
