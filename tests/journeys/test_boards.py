"""BrainFlow's own synthetic and playback boards, through ``record`` in a private network."""

import json
from importlib.util import find_spec

import numpy as np
import pytest

from engagekit.devices.brainflow.boards import BOARDS
from engagekit.devices.brainflow.layout import main_stream, streams_of
from engagekit.devices.brainflow.protocol import BoardSession
from engagekit.devices.brainflow.simulator import presets_of
from tests.support.outside import events_in, xdf_streams

pytestmark = pytest.mark.skipif(not find_spec("brainflow"), reason="the extra brainflow is not installed")
QUIET = ("--lsl", "off")
LIST_BOARDS = """
import json
from engagekit.devices.brainflow.reader import load_brainflow
shim = load_brainflow()
ask = shim.BoardShim
print(json.dumps({
    int(i): [i.name, [ask.get_board_descr(i, preset) for preset in sorted(ask.get_board_presets(i))]]
    for i in shim.BoardIds if i >= -1
}))
"""


def record_until(computer, device, path, has_enough):
    """Stops by what has been captured, since starting BrainFlow can take any time on a busy computer."""
    capture = path.with_suffix(".brainflow.packets.txt")
    with computer.start("record", "--device", device, *QUIET, "-o", path) as running:
        running.wait_until(lambda: has_enough(running, capture), "recording enough")
        running.interrupt()
        return running.finish()


def test_our_table_and_simulator_agree_with_brainflows_descriptions(isolated):
    with isolated.start_python("-c", LIST_BOARDS) as listing:
        listed = json.loads(listing.finish().stdout)
    for name, board in BOARDS.items():
        its_name, presets = listed[str(board.id)]
        assert all(word in its_name.lower() for word in name.split("-")), name
        layout = streams_of(BoardSession(name, dict(enumerate(presets))))
        assert main_stream(name, "eeg") in [stream.name for streams in layout.values() for stream in streams]
        if name in ("cyton", "cyton-daisy", "ganglion", "emotibit", "unicorn", "crown", "shimmer3"):
            for preset, simulated in presets_of(name).items():
                assert simulated == {key: presets[preset][key] for key in simulated}, name


@pytest.mark.journey("record", "decode")
def test_a_real_cyton_file_comes_through_value_for_value(isolated, shared, tmp_path):
    lines = shared("data/brainflow/cyton_30s.tsv").read_text(encoding="ascii").splitlines(keepends=True)
    (played := tmp_path / "cyton.tsv").write_text("".join(lines[:300] + lines[310:600]), encoding="ascii")
    out, again = tmp_path / "cyton.xdf", tmp_path / "again.xdf"

    record_until(isolated, f"brainflow,file={played}", out, lambda it, _: "No data" in it.stdout + it.stderr)
    capture = out.with_suffix(".brainflow.packets.txt")
    told = json.loads(isolated.run("decode", "brainflow", capture, "-o", again, "--json").stdout)

    rows = np.loadtxt(played)
    for streams in map(xdf_streams, (out, again)):
        eeg = streams["brainflow_eeg"]
        assert eeg["time_series"].tolist() == rows[:, 1:9].tolist()
        assert streams["brainflow_imu"]["time_series"].tolist() == rows[:, 9:12].tolist()
        assert eeg["info"]["desc"][0]["engagekit"][0]["simulated"] == ["true"]
    assert told["counts"]["lost"] == 10


@pytest.mark.journey("record")
def test_the_synthetic_board_gives_both_presets_and_is_marked_as_simulated(isolated, tmp_path):
    def has_enough(_, capture):
        return capture.exists() and capture.read_text(encoding="ascii").count("rows-v1") > 60

    record_until(isolated, "brainflow,board=synthetic", out := tmp_path / "synthetic.xdf", has_enough)

    streams = xdf_streams(out)
    assert streams["brainflow_eeg"]["time_series"].shape[1] == 16
    assert {"brainflow_eda", "brainflow_eda_aux", "brainflow_imu", "brainflow_imu_aux"} <= streams.keys()
    assert not any(event["lost"] for event in events_in(streams, "packets"))
    assert "(simulated)" in isolated.run("inspect", out).stdout


@pytest.mark.journey("record")
def test_a_file_of_another_board_is_named_as_the_cause(isolated, tmp_path):
    (played := tmp_path / "other.tsv").write_text("0\t1\t2\n", encoding="ascii")
    with isolated.start(
        "record", "--device", f"brainflow,file={played}", *QUIET, "-o", tmp_path / "a.xdf"
    ) as it:
        it.wait_to_say("3 columns")
