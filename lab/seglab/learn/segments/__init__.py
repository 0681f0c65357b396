"""Key Segments: the default learner, and a model of the switch that it trains against."""
