import pytest

from engagekit.analysis import tasks
from tests.support.fetch_models import models_folder
from tests.support.videos import frames_of


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    """Nothing is downloaded, and nothing is left in the user's cache."""
    monkeypatch.setenv("ENGAGEKIT_MODELS", str(tmp_path / "no models"))
    monkeypatch.setattr(tasks, "cache_folder", lambda name: tmp_path / "cache" / name)


@pytest.fixture
def models(_own_cache, monkeypatch):
    monkeypatch.setenv("ENGAGEKIT_MODELS", str(models_folder()))
    return models_folder()


@pytest.fixture(scope="session")
def smiling(shared):
    return frames_of(shared("data/faces/smile.mp4"))[:50]


@pytest.fixture(scope="session")
def turning(shared):
    """Another person, not smiling. Frames 0 to 5 are turned to the image's left."""
    return frames_of(shared("data/faces/head_turn.mp4"))
