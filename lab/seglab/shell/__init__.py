"""Mininet's prompt, with the lab's own commands."""
