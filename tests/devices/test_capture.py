import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.errors import InputError
from engagekit.devices.base import CONNECTED, Packet
from engagekit.devices.capture import MAX_LINE, format_header, format_line, parse_line, read_capture

PACKETS = [Packet(12.1, CONNECTED, b""), *(Packet(12.3 + i / 7, "Abc", bytes([i] * 9)) for i in range(200))]
FOREIGN = "2025-09-25T08:11:28.994204+00:00\t273E0013-4C4D-454D-96BE-F03BAC821358\tD900\n"


def write(path, packets=PACKETS):
    zero_s = 1_767_225_600
    text = format_header("polar", True, zero_s) + "".join(format_line(packet, zero_s) for packet in packets)
    path.write_bytes(lzma.compress(text.encode()) if path.suffix == ".xz" else text.encode())
    return path


@given(
    st.floats(1e-9, 2e9) | st.floats(-1e6, -1e-3) | st.just(0.0), st.integers(0, 2**31), st.binary(max_size=9)
)
def test_a_line_gives_back_the_very_same_time(arrival_s, zero_s, payload):
    packet = Packet(arrival_s, "Abc", payload)
    assert parse_line(format_line(packet, zero_s), zero_s) == packet


def test_lines_are_in_the_published_format():
    line = format_line(Packet(1.5, "Abc", b"\xd9\0"), 1_767_225_600)
    assert line == "2026-01-01T00:00:01.500000+00:00\tAbc\td900\n"


@pytest.mark.parametrize("name", ["polar.txt", "polar.txt.xz"])
def test_round_trip(tmp_path, name):
    capture = read_capture(write(tmp_path / name))
    assert (list(capture), capture.device, capture.simulated, capture.problems) == (
        PACKETS,
        "polar",
        True,
        [],
    )


@pytest.mark.parametrize(
    "text",
    [
        FOREIGN,
        FOREIGN.strip(),
        FOREIGN.replace("\t", ","),
        '"' + FOREIGN.strip().replace("\t", '";"') + '"',
        "\ufeff" + FOREIGN.replace("\n", "\r\n\r\n"),
        "Recorded on Monday\n\n" + FOREIGN.replace("\t", "  "),
        FOREIGN.replace("+00:00", "Z"),
        FOREIGN.replace("T", " "),
        FOREIGN.replace("08:11", "10:11").replace("+00:00", "+02:00"),
    ],
)
def test_other_programs_files(tmp_path, text):
    (path := tmp_path / "theirs.txt").write_bytes(text.encode())
    assert list(read_capture(path)) == [
        Packet(1758787888.994204, "273e0013-4c4d-454d-96be-f03bac821358", b"\xd9\0")
    ]


def test_a_file_cut_anywhere_gives_only_whole_packets(tmp_path):
    whole = write(tmp_path / "whole.txt", PACKETS[:4]).read_bytes()
    for length in range(whole.index(b"2026"), len(whole)):
        (path := tmp_path / "cut.txt").write_bytes(cut := whole[:length])
        capture = read_capture(path)
        assert list(capture) == PACKETS[: cut.count(b"\n") - 4]
        assert bool(capture.problems) != cut.endswith(b"\n")


def test_a_cut_archive_gives_what_it_holds(tmp_path):
    packets = [Packet(float(i), "Abc", (i**7).to_bytes(20)) for i in range(3000)]
    path = write(tmp_path / "cut.txt.xz", packets)
    path.write_bytes(path.read_bytes()[:-2000])
    capture = read_capture(path)
    assert (read := list(capture)) == packets[: len(read)]
    assert len(read) > 2000
    assert "cut short" in capture.problems[-1]


def test_a_damaged_line_is_named_and_the_rest_are_read(tmp_path):
    lines = write(tmp_path / "whole.txt").read_bytes().splitlines(keepends=True)
    lines[9] = b"\xff\0\0\n"
    (path := tmp_path / "damaged.txt").write_bytes(b"".join(lines))
    capture = read_capture(path)
    assert list(capture) == PACKETS[:5] + PACKETS[6:]
    assert capture.problems == ["damaged.txt: line 10 is not a packet and was skipped."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("newer.txt", b"# engagekit-capture: 2\n", "newer engagekit"),
        ("odd.txt", b"# engagekit-capture: x\n", "not a version"),
        ("empty.txt", b"", "holds no packets"),
        ("table.txt", b"a,b\n" * 1000, "holds no packets"),
        ("long.txt.xz", lzma.compress(b"0" * 2 * MAX_LINE, preset=0), "holds no packets"),
        ("absent.txt", None, "cannot be read"),
    ],
    ids=range(6),
)
def test_what_is_no_capture_is_refused(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_capture(tmp_path / name))
