"""Train, compare and use fine-grained sentiment models."""

__version__ = "0.1.0"
