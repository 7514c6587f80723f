import os
import site
import sys
from types import SimpleNamespace

import pytest

import bootstrap


@pytest.mark.parametrize(
    ("words", "passed_on"), [(["shortcut", "--remove"], ["shortcut", "--remove"]), (["app"], [])]
)
def test_a_command_runs_in_the_environment_once_that_is_installed(monkeypatch, words, passed_on):
    done = []
    monkeypatch.setattr(bootstrap, "install", lambda extras: done.append("install"))
    monkeypatch.setattr(bootstrap, "run", lambda *command: done.append(list(command)))
    bootstrap.main(*words)
    assert done == ["install", [bootstrap.PYTHON, "-m", "engagekit", *passed_on]]


def test_a_folder_in_another_script_is_found_in_any_encoding(tmp_path, monkeypatch):
    root = tmp_path / "Zoë's 研究"
    note = root / ".venv/Lib/site-packages/_editable_impl_engagekit.pth"
    note.parent.mkdir(parents=True)
    note.write_text(str(root), encoding="utf-8")
    monkeypatch.setattr(bootstrap, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(bootstrap, "ROOT", root)
    monkeypatch.setattr(bootstrap, "VENV", root / ".venv")
    monkeypatch.setattr(sys, "path", list(sys.path))

    bootstrap.spell_path_in_ascii()
    site.addsitedir(os.fspath(note.parent))
    assert note.read_bytes().isascii()
    assert str(root) in sys.path
