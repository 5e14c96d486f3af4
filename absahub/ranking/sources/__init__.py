"""From results and tables to scores."""
