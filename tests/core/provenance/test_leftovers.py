"""Killed runs, caches and full disks."""

import io
import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from engagekit.analysis.tasks import resumable, resumable_beside
from engagekit.core import scratch
from engagekit.core.folder import cache_folder
from engagekit.core.ledger import erase_output, read_ledger
from engagekit.core.progress import no_progress
from engagekit.core.register import output
from engagekit.devices.webcam.protocol import PICTURE
from tests.support.planted import planted_windows

PAUSED = """
import sys
from engagekit.cli import main
from engagekit.sync.formats import export
export.keep_additions = lambda *_: print("written", flush=True) or sys.stdin.read()
main()
"""


def write(target, names=("a",), text=""):
    with output(target, "export", [], force=True) as draft:
        draft.path.mkdir()
        for name in names:
            (draft.path / name).write_text(text, encoding="utf-8")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def erase_leftovers(study, participant):
    for one in read_ledger(study):
        if one.kind in ("unfinished", "cache") and participant in (one.participants or [participant]):
            erase_output(one)


def test_a_killed_export_is_cleared_and_a_live_one_is_not(study, tmp_path):
    (far := tmp_path.resolve() / "far").mkdir()
    arguments = "export", study / "data/P1", "--format", "edugage-raw", "-o", far / "raw"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PAUSED, *arguments], **pipes) as running:
        assert running.stdout.readline().strip() == b"written"
        write(far / "other")
        erase_leftovers(study, "P1")
        (eeg,) = far.rglob("1_1_EEG.csv")
        running.kill()
    (left,) = read_ledger(study)
    assert (left.kind, eeg in left.files) == ("unfinished", True)
    write(tmp_path / "anywhere")
    assert names_in(far) == ["other"]


def test_a_folder_that_is_stopped_at_any_step_loses_nothing(tmp_path, monkeypatch):
    replace = Path.replace
    for steps in count():
        write(out := tmp_path / "out", "abc", "old")
        (out / "theirs").write_text("theirs", encoding="utf-8")
        calls = count()

        def stop(source, target, calls=calls, steps=steps):
            if next(calls) == steps:
                raise SystemExit  # which nothing here catches, or undoes
            return replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", stop)
            try:
                write(out, "bcd", "new")
                break
            except SystemExit:
                pass
        texts = {path.name: path.read_text(encoding="utf-8") for path in out.glob("[!.]*")}
        assert texts.pop("theirs") == "theirs"
        whole = texts in (dict.fromkeys("abc", "old"), dict.fromkeys("bcd", "new"))
        assert whole or {"INCOMPLETE.txt", "b", "c"} <= texts.keys()
        write(out, "e")
        assert names_in(out) == [".engagekit.json", "e", "theirs"]
    assert steps > 5


def test_what_version_0_1_left_inside_an_export_is_cleared_by_the_next(tmp_path):
    for name in ("new/README", "sub-P1/anat/T1w.nii"):
        (path := tmp_path / "out/.engagekit-0a1b2c3d" / name).parent.mkdir(parents=True)
        path.touch()
    write(tmp_path / "out")
    assert names_in(tmp_path / "out") == [".engagekit.json", "a", "recovered-0a1b2c3d"]
    assert names_in(tmp_path / "out/recovered-0a1b2c3d") == ["sub-P1"]


def interrupted(work):
    with pytest.raises(KeyboardInterrupt), work as runner:  # noqa: PT012
        runner.run(abs, {1: (-1,)}, "")
        raise KeyboardInterrupt


def test_camera_work_waits_for_its_command_a_withdrawal_or_a_month(study, tmp_path, monkeypatch):
    (far := tmp_path / "far").mkdir()
    for participant in ("P1", "P2"):
        interrupted(resumable_beside(far / participant, [study / "data" / participant], 1, no_progress))
    write(tmp_path / "unrelated")
    assert names_in(far) == [".P1.parts", ".P2.parts"]
    erase_leftovers(study, "P2")
    assert names_in(far) == [".P1.parts"]
    monkeypatch.setattr(scratch, "_RESUMABLE_FOR_S", -60)
    write(tmp_path / "unrelated")
    assert names_in(far) == []


def test_caches_and_what_version_0_1_left_are_erased(study):
    part, cache = "0123456789abcdef" * 2, cache_folder("llm").parent
    left = [study / "derived/.engagekit-0a1b2c3d/bids/README", study / f".lesson.csv.parts/{part}.npz"]
    left += [cache / f"llm/{part}.txt", cache / f"resume/{part}/{part}"]
    theirs = [study / ".engagekit-notes/a.txt", study / ".thesis.parts/one.tex", cache / "models/face.task"]
    for path in left + theirs:
        path.parent.mkdir(parents=True)
        path.touch()
    interrupted(resumable("an evaluation"))

    with resumable("one that is running") as runner:
        runner.run(abs, {1: (-1,)}, "")
        erase_leftovers(study, "P1")
        assert len(names_in(runner.folder)) == 1

    assert [path for path in left + theirs if path.exists()] == theirs
    assert names_in(cache / "resume") == []
    assert names_in(study / "derived") == []


ON_A_SMALL_DISK = """
import json, os, subprocess, sys
from engagekit.cli import main
disk, commands = sys.argv[1], json.loads(sys.argv[2])
for size, command in commands:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", disk], check=True)
    sys.argv[1:] = command
    try:
        main()
    except SystemExit as end:
        print(json.dumps([end.code, os.listdir(disk)]))
"""


def test_a_full_disk_is_reported_whichever_library_meets_it(ok, study, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this needs a mount namespace")
    (disk := tmp_path / "disk").mkdir()
    planted_windows().save(windows := tmp_path / "w.h5")
    jpeg = io.BytesIO()
    Image.effect_noise((200, 200), 50).convert("RGB").save(jpeg, "JPEG")
    lines = (f"2026-01-01T00:00:0{n}+00:00\t{PICTURE}\t{jpeg.getvalue().hex()}\n" for n in range(9))
    (tmp_path / "webcam.txt").write_text("".join(lines), encoding="utf-8")
    ok("windows", study / "data/P1", "-o", tmp_path / "one.h5")
    room_for_the_spools = (tmp_path / "one.h5").stat().st_size * 3
    commands = {
        "spool.h5": ("8k", "windows", study),
        "w.h5": (room_for_the_spools, "windows", study),
        "f.parquet": ("8k", "features", windows),
        "f.csv": ("8k", "features", windows),
        "m.model": ("4k", "train", windows, "--model", "svm"),
        "frames.mkv": ("8k", "face", "frames", tmp_path / "webcam.txt"),
        "mended.xdf": ("8k", "repair", study / "data/P1/1/part-001.xdf"),
        "new/bids": ("64k", "export", study, "--format", "bids"),
    }
    listed = [[size, [*words, "-o", disk / name]] for name, (size, *words) in commands.items()]
    script = sys.executable, "-c", ON_A_SMALL_DISK, disk, json.dumps(listed, default=str)

    done = subprocess.run(["unshare", "-rm", *script], capture_output=True, text=True, check=False)

    assert (done.returncode, done.stdout.splitlines()) == (0, ["[2, []]"] * len(commands)), done.stderr
    for name, message in zip(commands, done.stderr.splitlines(), strict=True):
        assert message.startswith(f"Error: The disk is full, so {disk / name} was not written. It needs ")
    assert "and 8 kB is free" in done.stderr
