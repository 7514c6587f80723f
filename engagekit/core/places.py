"""What engagekit keeps outside any study, in the folders that each system sets aside for a user."""

import os
from pathlib import Path

import platformdirs

_NAME = "engagekit"
_ELSEWHERE = "ENGAGEKIT_STATE"
"""A variable that names another folder for all but the cache."""


def cache_folder(name: str) -> Path:
    """For what can be fetched or computed again."""
    return platformdirs.user_cache_path(_NAME, appauthor=False) / name


def state_folder() -> Path:
    return Path(os.environ.get(_ELSEWHERE) or platformdirs.user_state_path(_NAME, appauthor=False))


def rescue_folder() -> Path:
    """Where a recording or a journal goes if its own disk is still unusable when it ends."""
    return Path(os.environ.get(_ELSEWHERE) or platformdirs.user_data_path(_NAME, appauthor=False)) / "rescued"
