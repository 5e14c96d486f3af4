"""The corpora that have an id: their declarations, downloads and the built-in sample."""
