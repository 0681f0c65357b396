"""p4c's packet tests (STF), run on the built-in switch and on BMv2."""
