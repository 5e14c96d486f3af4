"""Users' own data: where it is, which format it has, and whether it is fit to use."""
