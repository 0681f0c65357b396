"""What training gives a switch, as plain data."""
