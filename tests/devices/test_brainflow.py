"""The decoder and the settings. BrainFlow itself is run by the journeys, in a private network."""

import asyncio
from pathlib import Path

import numpy as np
import pytest

from engagekit.core import errors
from engagekit.core.errors import InputError, MissingExtraError
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.brainflow import protocol
from engagekit.devices.brainflow.protocol import BoardRows, BoardSession
from engagekit.devices.brainflow.settings import parameters
from engagekit.devices.brainflow.simulator import presets_of
from engagekit.devices.capture import read_capture
from engagekit.devices.registry import check_settings, choose_devices, device_for
from engagekit.devices.units import why_unnamed
from tests.support.devices import (
    Bench,
    assert_same_as_truth,
    decode,
    decoder_for,
    numbers,
    simulator_for,
    values,
)


def decoded(board, rows, preset=0, presets=None, **session):
    """``rows`` gives some rows' values by number. The others are zeros, as BrainFlow leaves them."""
    presets = presets or presets_of(board)
    table = np.zeros((presets[preset]["num_rows"], max(np.size(row) for row in rows.values())))
    for number, row in rows.items():
        table[number] = row
    packets = [Packet(0, protocol.SESSION, protocol.encode_session(BoardSession(board, presets, **session)))]
    halves = np.array_split(table, 2, axis=1)
    packets += [Packet(1, protocol.ROWS, protocol.encode_rows(BoardRows(preset, half))) for half in halves]
    return decode(decoder := decoder_for("brainflow"), packets), decoder


def channels(streams, name):
    return [(channel.label, channel.unit) for channel in streams[name][0].info.channels]


@pytest.mark.parametrize(
    ("board", "row", "counts", "expected"),
    [
        ("cyton", 0, [254, 255, 0, 3, 4, 9], [0, 1, 2, 5, 6, 11]),
        ("cyton-daisy", 0, [252, 254, 0, 4], [0, 1, 2, 4]),
        ("ganglion", 0, [98, 98, 99, 99, 0, 0, 2, 2], [0, 1, 2, 3, 4, 5, 8, 9]),
        ("ganglion-native", 0, [199, 199, 201, 205, 100, 100], [0, 1, 2, 3]),
        ("unicorn", 15, [1000, 1001, 1400, 1401], [0, 1, 400, 401]),
        ("unicorn", 15, [2**24 - 1, 2**24, 2**24, 2**24 + 2], [0, 1, 2, 3]),
        ("crown", 0, [5, 6, 0, 1], [0, 1, 2, 3]),
    ],
)
def test_each_boards_counter(board, row, counts, expected):
    streams, decoder = decoded(board, {row: counts})
    assert numbers(streams["brainflow_eeg"]).tolist() == expected
    assert decoder.counts["lost"] == expected[-1] + 1 - len(expected)


def test_a_unicorns_invalid_sample_is_missing():
    streams, _ = decoded("unicorn", {0: 7, 15: [1, 2], 16: [1, 0]})
    np.testing.assert_array_equal(values(streams["brainflow_eeg"])[:, 0], [7, np.nan])
    assert channels(streams, "brainflow_eeg")[0] == ("Fz", "microvolts")


def test_an_emotibits_message_numbers_count_no_loss_and_its_zeros_are_no_temperature():
    streams, decoder = decoded(
        "emotibit", {0: [5, 5, 9, 9], 1: 2.5, 2: [0, 33, 33, 33], 7: [0, 0, 80, 80]}, 2
    )
    np.testing.assert_array_equal(values(streams["brainflow_temp"]).T, [[np.nan, 33, 33, 33], [np.nan] * 4])
    assert channels(streams, "brainflow_eda") == [("eda", "microsiemens")]
    assert values(streams["brainflow_battery"]).tolist() == [[80]]
    assert not +decoder.counts


def test_raw_counts_and_unknown_scales_get_no_unit():
    streams, _ = decoded("shimmer3", {1: [2000, 2001], 10: 5, 14: 3})
    units = {name: channels(streams, name)[0][1] for name in streams}
    assert units == {"brainflow_imu": "counts", "brainflow_ecg": "counts", "brainflow_eda": "microsiemens"}
    streams, decoder = decoded("freeeeg32", {1: [1, 2]})
    assert channels(streams, "brainflow_eeg")[0] == ("ch1", "a.u.")
    assert "brainflow_eeg=eeg:uV" in decoder.warnings[0]


def test_a_cytons_inputs_are_what_the_study_says():
    presets = {0: presets_of("cyton")[0] | {"eeg_names": "Fp1,Fp2,C3,C4,P7,P8,O1,O2"}}
    rows, sites = {0: [0, 1]}, ["F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2"]
    assert channels(decoded("cyton", rows, presets=presets)[0], "brainflow_eeg")[0][0] == "ch1"
    assert decoded("cyton", rows, electrodes=sites)[0]["brainflow_eeg"][0].info.labels == sites
    assert "one name for each input" in decoded("cyton", rows, electrodes=sites[:3])[1].warnings[0]
    assert list(decoded("cyton", rows, inputs="ecg")[0]) == ["brainflow_ecg"]


@pytest.mark.parametrize(
    "board", ["cyton-daisy", "ganglion", "emotibit", "unicorn", "shimmer3", "gforce-pro"]
)
def test_a_simulated_board_sends_the_stream_that_is_watched(board):
    simulator = simulator_for("brainflow", board=board)
    simulator.keep_truth()
    streams = decode(decoder := decoder_for("brainflow"), simulator.packets(1002))
    assert_same_as_truth(streams, simulator.take_truth())
    assert device_for(simulator.settings).silence_s.keys() <= streams.keys()
    assert not +decoder.counts


def test_an_emotibit_with_the_faster_firmware_is_noticed():
    packets = simulator_for("brainflow", board="emotibit", ppg_rate_hz=100).packets(1017)
    packets[0] = simulator_for("brainflow", board="emotibit").packets(1000)[0]
    decode(decoder := decoder_for("brainflow"), packets)
    (warning,) = decoder.warnings
    assert "not 25. Check the link, and the option ppg_rate_hz" in warning


def test_packets_of_the_first_layout_still_decode():
    capture = read_capture(Path(__file__).parents[1] / "stored" / "brainflow-packets-1.txt")
    blocks = decode(decoder_for("brainflow"), capture)["brainflow_eeg"]
    assert blocks[0].info.labels == ["Fp1", "Fp2", "O1", "O2"]
    assert values(blocks).T.ravel().tolist() == [number + 0.25 for number in range(16)]
    assert (numbers(blocks).tolist(), blocks[-1].queued_s) == ([0, 1, 4, 5], 3.5)


def typed(text):
    (settings,) = choose_devices([text])
    check_settings(settings)
    return settings


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        ("brainflow", "serial_port"),
        ("brainflow,serial_port=COM3", ""),
        ("brainflow,board=ganglion,serial_port=COM3", "Bluetooth address"),
        ("brainflow=192.0.2.255,board=emotibit", "serial number"),
        ("brainflow=MD-V5-0000123,board=emotibit", ""),
        ("brainflow,board=crown", "serial number"),
        ("brainflow=any,board=crown", ""),
        ("brainflow,board=cyton-wifi", "IP address"),
        ("brainflow,board=callibri-eeg", '"any"'),
        ("brainflow,board=synthetic", ""),
    ],
)
def test_no_unnamed_unit_is_recorded(text, lacking):
    why = why_unnamed([typed(text)])
    assert lacking in why if lacking else not why


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("brainflow=Mine,board=ganglion", "cannot be chosen by its name"),
        ("brainflow=aa:bb:cc:dd:ee:ff,board=crown", "cannot be chosen by its address"),
        ("brainflow=a:b,board=emotibit", "must be an IP address"),
        ("brainflow,board=streaming", "must be one of"),
        ("brainflow,streamer=streaming_board://225.1.1.1:6677", "has no option"),
        ("brainflow,electrodes=O1,O1", "names one twice"),
        ("brainflow,ppg_rate_hz=fast", "one of 25, 100"),
    ],
)
def test_settings_that_brainflow_would_ignore_or_misuse_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        typed(text)


def test_the_unit_reaches_brainflow():
    given = parameters(typed("brainflow=MD-V5-0000123,board=emotibit"))
    assert {key: value for key, value in given.items() if value} == {"serial_number": "MD-V5-0000123"}


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    async def run():
        await Bench(settings=DeviceSettings("brainflow", options={"board": "synthetic"})).drive()

    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[brainflow\]"):
        asyncio.run(run())
