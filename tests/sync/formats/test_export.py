import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.errors import InputError
from engagekit.core.ledger import read_ledger
from engagekit.sync.formats.export import FORMATS, export
from engagekit.sync.formats.writer import labels_for, numbers_for
from tests.support.edugage import SECRETS, write_forms, write_part


@pytest.mark.parametrize("format", FORMATS)
def test_no_export_carries_a_host_path_address_serial_or_note(tmp_path, format):
    write_forms(write_part(tmp_path / "in").parent)
    out = export([tmp_path / "in"], tmp_path / "out", format).out
    files = [path for path in out.rglob("*") if path.is_file()]

    assert len(files) > 10
    for path in files:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        content = (path.relative_to(out).as_posix().encode() + content).lower()
        for secret in (
            *SECRETS,
            tmp_path.name,
            "lab_pc",
            "labpc",
            *(["2026-05"] if format == "bids" else []),
        ):
            assert secret.lower().encode() not in content, (path, secret)


@pytest.mark.parametrize("format", FORMATS)
def test_simulated_data_is_marked_and_never_mixed_with_real(tmp_path, format):
    write_part(tmp_path / "in/a", "P01", simulated=True)
    write_part(tmp_path / "in/b", "P02")

    with pytest.raises(InputError, match="P01 is simulated and Participant P02 is real"):
        export([tmp_path / "in"], tmp_path / "out", format)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    out = export([tmp_path / "in/a"], tmp_path / "out", format).out
    assert (
        "simulated"
        in (out / ("README" if format == "bids" else "SIMULATED.txt")).read_text(encoding="utf-8").lower()
    )


def test_force_replaces_an_export_but_neither_other_files_nor_the_input(folder, tmp_path, cli):
    (out := tmp_path / "out").joinpath("P9").mkdir(parents=True)
    (out / "old.txt").write_text("old")
    arguments = ("export", folder, "--format", "edugage-raw", "-o")

    assert "--force" in cli(*arguments, out).stderr
    assert cli(*arguments, out, "--force").returncode == 0
    assert sorted(path.name for path in out.iterdir()) == [
        ".engagekit.json",
        "P1",
        "P9",
        "old.txt",
        "participants.csv",
    ]
    assert cli(*arguments, out, "--force").returncode == 0
    assert "is being exported" in cli(*arguments, folder.parent, "--force").stderr
    assert (folder / "1_1_EEG.csv").exists()


def test_mistakes_get_one_message(tmp_path, cli):
    write_part(tmp_path / "in/a")
    write_part(tmp_path / "in/b", wall_time="2026-06-01T10:00:00+00:00")
    write_part(tmp_path / "none", answers=())
    for arguments, words in [
        (("in/a", "--format", "bids", "--alignment", "published"), "--format edugage"),
        (("in", "--format", "bids"), "both session 1 of participant P03"),
        (("none", "--format", "edugage"), "holds no probes"),
    ]:
        done = cli("export", tmp_path / arguments[0], *arguments[1:], "-o", tmp_path / "out")
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()


def test_a_study_exports_in_parallel_and_remembers_the_output(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("ENGAGEKIT_STATE", str(tmp_path / "state"))
    for participant in ("P01", "ann"):
        write_part(tmp_path / "study/data" / participant / "1", participant)
    (tmp_path / "study/study.toml").write_text("")
    command = [sys.executable, "-m", "engagekit", "export", tmp_path / "study", "-o", tmp_path / "out"]

    done = subprocess.run(
        [*command, "--format", "edugage", "--jobs", "2", "--json"], capture_output=True, check=True
    )

    assert json.loads(done.stdout)["participants"] == ["ann", "P01"]
    assert [path.name[:3] for path in sorted((tmp_path / "out").glob("pre*/*/*_EEG.csv"))] == ["1_1", "2_1"]
    assert [output.path for output in read_ledger(tmp_path / "study") if output.kind == "export"] == [
        (tmp_path / "out").resolve()
    ]


def test_the_edugage_export_needs_no_heavy_library(clean, tmp_path):
    code = (
        "import sys; from engagekit.sync.formats.export import export;"
        "export(sys.argv[1], sys.argv[2], 'edugage');"
        "print(*{'scipy.signal', 'sklearn', 'bleak'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code, clean[0], tmp_path]).split() == []


def test_numbers_follow_the_ids_where_they_can():
    assert numbers_for(["P04", "P4", "ann", "S-12", "1"]) == {"1": 1, "P4": 4, "S-12": 12, "P04": 2, "ann": 3}


@given(st.sets(st.text("Pp01-é_x2", max_size=4), max_size=12))
def test_no_two_people_share_a_number_or_a_label(names):
    labels = labels_for(names).values()

    assert len(set(numbers_for(names).values())) == len({label.lower() for label in labels}) == len(names)
    assert all(label.isascii() and label.isalnum() for label in labels)
