"""report.html: a module for each of its sections."""
