"""Finding aspects and their polarity in one pass."""
