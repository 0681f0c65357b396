"""Labelled flows to a model."""
