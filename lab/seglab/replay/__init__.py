"""Sends a flow table through switches and records what arrives."""
