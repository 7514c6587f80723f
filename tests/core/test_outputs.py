import subprocess
import sys

import pytest

from engagekit.core.errors import OutputError
from engagekit.core.outputs import staged


def write(target, text, **options):
    with staged(target, **options) as path:
        path.mkdir()
        (path / "a.txt").write_text(text)
        if text == "half":
            raise KeyboardInterrupt


def test_an_output_is_replaced_only_with_force_and_only_whole(tmp_path):
    write(target := tmp_path / "out", "old")
    with pytest.raises(OutputError, match="--force"):
        write(target, "new")
    with pytest.raises(KeyboardInterrupt):
        write(target, "half", force=True)
    assert (target / "a.txt").read_text() == "old"
    write(target, "new", force=True)
    assert (target / "a.txt").read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("name", ["part-001.xdf", "LAB.XDF", "1_1_engagement_log.csv"])
def test_force_never_replaces_a_folder_that_holds_a_recording(tmp_path, name):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / name).touch()
    with pytest.raises(OutputError, match="never replaced"):
        write(tmp_path, "new", force=True)


def test_importing_and_help_load_no_heavy_library():
    script = (
        "import sys, engagekit.cli as cli; cli.app(['--help'], standalone_mode=False);"
        "print({'numpy', 'pandas', 'PyQt6', 'torch', 'pylsl', 'bleak', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "set()"
