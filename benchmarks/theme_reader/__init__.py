"""Training and measuring the ready theme reader."""
