"""Cutting around, between and by the markers of other labs' files. A channel holds each sample's own time."""

import numpy as np
import pytest

from engagekit import open_windows
from engagekit.sync.windows.markers import classes_in
from tests.support import labrecorder as lr

ERP = {25: "start block", 26: "standard", 27: "Stim_Oddball", 28: "standard", 35: "end block"}


@pytest.fixture
def cut(cli, tmp_path):
    """Cut a file of a 100 Hz clock signal and these marker streams, all called M."""

    def run(streams, *options, start_s=100, more=b""):
        seconds = np.arange(6000) / 100
        data = lr.START + lr.header(1, "clock", 1, 100, type="Misc")
        data += lr.samples(1, start_s + seconds, seconds[:, None].astype(np.float32)) + more
        for number, markers in enumerate(streams, 2):
            data += lr.header(number, "M", 1, 0, "string", "Markers")
            data += b"".join(lr.marker(number, start_s + at_s, text) for at_s, text in markers.items())
        (tmp_path / "in.xdf").write_bytes(data)
        done = cli("windows", tmp_path / "in.xdf", "-o", tmp_path / "w.h5", "--force", *options)
        return (open_windows(tmp_path / "w.h5").select() if done.returncode == 0 else None), done.stderr

    return run


def spans(windows):
    return [(round(float(one[0, 0]), 2), round(float(one[0, -1]) + 0.01, 2)) for one in windows["clock"]]


def test_an_epoch_lies_around_its_marker_and_is_labelled_by_its_word(cut):
    windows, _ = cut([ERP], "--seconds", 1, "--after", 0.8, "--classes", "standard, oddball")
    assert spans(windows) == [(25.8, 26.8), (26.8, 27.8), (27.8, 28.8)]
    assert windows.columns["rating"].tolist() == [1, 2, 1]
    assert windows.columns["answer"].tolist() == ["standard", "oddball", "standard"]
    assert (windows.rating_levels, windows.high_from, windows.provenance["after_s"]) == (2, 2, 0.8)


@pytest.mark.parametrize("start_s", [100.1, 1.7e9 + 0.1])
def test_windows_fill_a_block_and_never_reach_out_of_it(cut, start_s):
    windows, _ = cut([ERP], "--seconds", 5, "--between", "start", "end", start_s=start_s)
    assert spans(windows) == [(25, 30), (30, 35)]
    windows, _ = cut([ERP], "--seconds", 5, "--stride", 2, "--between", "start", "end", start_s=start_s)
    assert spans(windows) == [(25, 30), (27, 32), (29, 34)]
    assert windows.columns["since_marker_s"].tolist() == [5, 7, 9]


def test_blocks_take_their_class_and_those_left_out_are_named(cut):
    markers = {1: "go rest", 10: "go rest", 15: "stop", 20: "go task", 22: "stop", 30: "go task", 36: "stop"}
    options = "--seconds", 5, "--between", "go", "stop", "--classes", "task,rest,sleep"
    windows, notes = cut([markers | {50: "go rest"}], *options)
    assert (spans(windows), windows.columns["rating"].tolist()) == ([(10, 15), (30, 35)], [2, 1])
    assert "2 blocks never ended" in notes
    assert "1 block lasted under 5 s" in notes
    assert "no window of the class 'sleep'" in notes


def test_one_marker_can_end_a_block_and_start_the_next(cut):
    windows, notes = cut([{10: "page", 15: "page", 21: "page"}], "--seconds", 5, "--between", "page", "page")
    assert spans(windows) == [(10, 15), (15, 20)]
    assert "never ended" not in notes


def test_a_rating_at_the_end_labels_its_block(cut):
    options = "--seconds", 5, "--between", "start", r"rated (?P<rating>\d)", "--rating-levels", 7
    windows, _ = cut([{10: "start", 20: "rated 6"}], *options)
    assert windows.columns["rating"].tolist() == [6, 6]


def test_every_stream_of_a_name_gives_markers_and_one_recorded_twice_counts_once(cut):
    windows, _ = cut([{25: "b"}, {8: "test", 35: "c"}, {25: "b"}], "--markers", "M", "--seconds", 5)
    assert (spans(windows), windows.modalities) == ([(3, 8), (20, 25), (30, 35)], ["clock"])


def test_a_repeated_code_is_a_marker_whatever_rate_its_outlet_declares(cut):
    codes = np.array([[1], [1], [1], [2]] * 10, np.int32)
    more = lr.header(9, "M", 1, 10_000, "int32", "Markers") + lr.samples(9, 110.0 + np.arange(40), codes)
    windows, _ = cut([], "--markers", "M", "--seconds", 5, more=more)
    assert spans(windows) == [(5 + k, 10 + k) for k in range(40)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("GO", ["go"]),
        ("no-go", []),
        ("nogo", []),
        ("non_target", []),
        ("left hand", ["left hand"]),
        ("cue/left", ["left"]),
        ("code 1", ["1"]),
        ("11", []),
        ("0.1", []),
        ("-1", []),
    ],
)
def test_a_class_is_a_whole_word(text, found):
    assert classes_in(text, ["go", "target", "left", "left hand", "1"]) == found


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--classes", "start,block"], "holds both 'start' and 'block'"),
        (["--classes", "cat,dog"], "no marker holds the word 'cat' or 'dog'. It has 'start block'"),
        (["--classes", "standard"], "two or more different words"),
        (["--between", "start", "finish"], "with a later one that matches 'finish'"),
        (["--between", "start", "end", "--seconds", 11], "the longest lasts 10.000 s"),
        (["--between", "start(", "end"], "not a regular expression"),
        (["--between", "start", "end", "--after", 1], "cannot go with --after"),
        (["--markers", "M", "--after", "nan"], "--after must lie"),
    ],
)
def test_what_cannot_be_cut_is_explained(cut, options, said):
    windows, message = cut([ERP], *options)
    assert windows is None
    assert said in " ".join(message.split())


@pytest.mark.parametrize(
    ("case", "options", "ends_s"),
    [
        ("two-marker-streams-one-name", "--markers M --seconds 5", [108, 115, 125, 135]),
        ("repeated-code-dropped", "--markers M --seconds 5", [110, 120, 130, 140]),
        ("erp-and-blocks", "--seconds 5 --between start end", [130, 135]),
        ("erp-and-blocks", "--seconds 1 --after 0.8 --classes standard,oddball", 126.8 + np.arange(9)),
    ],
)
def test_the_reference_cases(cli, shared, tmp_path, case, options, ends_s):
    done = cli("windows", shared(f"data/cases/{case}/in.xdf"), "-o", tmp_path / "w.h5", *options.split())
    assert done.returncode == 0, done.stderr
    windows = open_windows(tmp_path / "w.h5")
    assert windows.columns["onset_s"] == pytest.approx(ends_s)
    assert windows.present.all()
