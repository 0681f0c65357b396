"""Puts the parts together: a live lab, its replays, and the same pipeline without a network."""
