import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from engagekit.core import outputs
from engagekit.core.errors import OutputError
from engagekit.core.register import output


def write(target, text, **options):
    with output(target, "export", [], **options) as draft:
        draft.path.mkdir()
        (draft.path / "a.txt").write_text(text, encoding="utf-8")
        if text == "half":
            raise KeyboardInterrupt


def test_an_output_is_replaced_only_with_force_and_only_whole(tmp_path):
    write(target := tmp_path / "out", "old")
    with pytest.raises(OutputError, match="--force"):
        write(target, "new")
    with pytest.raises(KeyboardInterrupt):
        write(target, "half", force=True)
    assert (target / "a.txt").read_text(encoding="utf-8") == "old"
    write(target, "new", force=True)
    assert (target / "a.txt").read_text(encoding="utf-8") == "new"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("name", ["part-001.xdf", "LAB.XDF", "1_1_engagement_log.csv"])
def test_force_never_replaces_a_folder_that_holds_a_recording(tmp_path, name):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / name).touch()
    with pytest.raises(OutputError, match="never replaced"):
        write(tmp_path, "new", force=True)


def test_force_never_replaces_a_sensor_file_of_the_edugage_release(tmp_path):
    for name in ("2_1_engagement_log.csv", "2_1_EEG.csv"):
        (tmp_path / name).touch()
    with pytest.raises(OutputError, match="never replaced"):
        write(tmp_path / "2_1_EEG.csv", "new", force=True)


def test_importing_and_help_load_no_heavy_library():
    script = (
        "import sys, engagekit.cli as cli; cli.app(['--help'], standalone_mode=False);"
        "print({'numpy', 'pandas', 'PyQt6', 'torch', 'pylsl', 'bleak', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "set()"


@pytest.mark.parametrize(("refusals", "left"), [(2, "new"), (3, "old")])
def test_a_file_that_a_reader_holds_for_a_moment_is_still_rewritten(tmp_path, monkeypatch, refusals, left):
    (path := tmp_path / "roster.csv").write_bytes(b"old")
    replace, errors = Path.replace, [PermissionError()] * refusals

    def as_on_windows(source, target):
        if errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(outputs, "_WAITS_FOR_READERS_S", (0, 0))
    outcome = nullcontext() if left == "new" else pytest.raises(OutputError, match="has it open")
    with outcome, outputs.rewritten(path) as unfinished:
        unfinished.write_bytes(b"new")
    assert {file.name: file.read_bytes().decode() for file in tmp_path.iterdir()} == {"roster.csv": left}
