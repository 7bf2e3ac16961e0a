import pytest


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    """It takes longer than the training. Fixtures of a whole module are made before it applies."""
    monkeypatch.setattr("env500.training.trainer.save_curve", lambda *_: None)
