"""The paired layout of `opinion-slots`: a slot for each start of an expression and of a target.

Places count a sentence's words from 1. Place 0 stands for an implicit target or expression.
"""
