"""Topologies, and the sealed Mininet network that runs one."""
