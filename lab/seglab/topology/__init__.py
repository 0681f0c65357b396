"""A network as plain data: its switches, hosts and links."""
