"""From scores to ranks and tests."""
