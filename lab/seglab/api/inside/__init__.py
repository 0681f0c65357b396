"""What the API and the shell do inside a sealed lab."""
