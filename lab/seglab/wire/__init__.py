"""Frames to and from Linux interfaces, for compiled loops: `ports` opens them and `frames` moves them."""
