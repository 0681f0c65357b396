"""The hardware profile: compiling for Tofino, and what the result takes and holds."""
