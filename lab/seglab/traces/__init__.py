"""Recorded traffic: captures, labels and flow tables."""
