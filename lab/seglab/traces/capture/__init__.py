"""Capture files to flows: `frames` finds each frame, `packets` reads its headers, and `assembly` joins them."""
