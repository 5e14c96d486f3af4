import pytest


@pytest.fixture(autouse=True)
def no_full_collection(monkeypatch):
    """statsmodels runs one for each Holm correction, which is slow once torch is loaded."""
    monkeypatch.setattr("gc.collect", lambda: 0)
