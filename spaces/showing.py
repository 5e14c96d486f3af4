"""The `app.py` of a Space that is already published imports this."""

from absahub.publishing.space_settings import read_settings

__all__ = ["read_settings"]
