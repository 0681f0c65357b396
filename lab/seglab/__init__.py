"""A Mininet and P4 lab that classifies traffic in the switch and routes it by class."""
