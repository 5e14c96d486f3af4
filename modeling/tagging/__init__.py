"""Finding aspects and their polarity in one pass."""

from absahub.modeling.tagging.tagger import AspectTagger

__all__ = ["AspectTagger"]
