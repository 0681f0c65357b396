"""Scores what the switches delivered."""
