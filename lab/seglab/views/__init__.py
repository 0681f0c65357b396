"""Results for people: terminal, report and dashboard."""
