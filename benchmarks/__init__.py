"""Speed and memory measurements. They are run from a clone, and not installed."""
