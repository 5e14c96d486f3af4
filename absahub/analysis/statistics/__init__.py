"""Tables in, tables out. The unit is always a review, since its mentions are not independent.

`complaints` and `praise` have a row for each review and a column for each theme, of booleans.
"""
