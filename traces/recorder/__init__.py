"""Records the bundled trace: Debian's own clients and servers, talking to each other in a sealed lab."""
