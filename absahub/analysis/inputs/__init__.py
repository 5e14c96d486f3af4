"""The columns that reviews are compared by, as exports spell them."""
