"""A model's entries and test traffic, for other tools."""
