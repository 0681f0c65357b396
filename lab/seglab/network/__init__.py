"""The sealed Mininet network that a lab runs in."""
