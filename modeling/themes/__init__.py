"""Reading which of any list of themes a review complains about or praises."""

from absahub.modeling.themes.reader import ThemeReader

__all__ = ["ThemeReader"]
