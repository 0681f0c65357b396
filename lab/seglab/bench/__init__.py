"""Benchmarks. Each measures its contenders side by side, in one run."""
