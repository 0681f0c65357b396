"""Prepares a machine for a checkout of the lab. It imports only the standard library, as nothing else is there yet."""
