"""Where a capture's flows get their classes: its path, a CSV of five-tuples, or nDPI."""
