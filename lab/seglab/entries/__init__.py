"""The P4 program's table entries, apart from any one control API."""
