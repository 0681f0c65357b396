"""The P4 program: its sources, and what p4c makes of them."""
