"""The maintainers' file tells nothing of who made it, and stays readable."""

import json
import logging
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import engagekit
from engagekit.acquisition.decode import decode_capture
from engagekit.devices.base import Packet
from engagekit.devices.webcam.simulator import WebcamSimulator
from engagekit.probes.pilot.privacy import names_something, redacted
from engagekit.probes.pilot.running import pilot
from tests.support.miswired import Skipping


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("Device with address C4:7F:51:0A:BB:CC was not found", "7F:51"),
        ("No object /org/bluez/hci0/dev_C4_7F_51_0A_BB_CC", "7F_51"),
        ("Lost 3F2504E0-4F89-11D3-9A0C-0305E82C3301.", "3F2504E0"),
        ("In range are: Polar H10 1A2B3C4D, MuseS-BEEF.", "1A2B3C4D"),
        ("In range are: Polar H10 12345678, MuseS-BEEF.", "BEEF"),
        ("In range are: Polar H10 ABCDEFAB.", "ABCDEFAB"),
        ("In range are: TICKR 9F21.", "9F21"),
        ("No unit is called 'Jane's strap'.", "strap"),
        ("Ignoring 192.168.4.17, and fe80::1c2d:3e4f%eth0.", "4.17"),
        ("Ignoring fe80::1c2d:3e4f%eth0.", "1c2d"),
        ('  File "C:\\Users\\Jane Doe\\env\\link.py", line 7, in connect', "Doe"),
        ("C:\\Users\\Jane Doe\\pilot.xdf cannot be written: full.", "Doe"),
        ("/Users/jdoe/Lab study/pilot.xdf cannot be written: full.", "study"),
        ("\\\\labserver\\share\\x cannot be read", "labserver"),
        ("jdoe on LAB-PC-7 has no access", "jdoe"),
    ],
)
def test_what_identifies_is_taken_out(line, secret):
    assert secret not in redacted(line, ["jdoe"])


def test_what_helps_stays():
    line = "2027-01-04 05:48:05,123 INFO engagekit.devices: The ring's 24.9 Hz, 0.31 g, 16.0 counts for 1°/s"
    assert redacted(line, ["jdoe"]) == line
    assert redacted('  File "/a b/link.py", line 7, in connect', []) == "  File link.py, line 7, in connect"


def test_a_packet_with_an_address_is_recognised():
    assert names_something(b'/muse/config\0,s\0{"mac":"00:55:DA:B0:12:34"}', [])
    assert not names_something(b"GSR,1767000000123,340\n", ["band"])


def test_pictures_and_the_logs_secrets_never_reach_the_file():
    sent = WebcamSimulator.packets

    def with_pictures(self, until_s):
        logging.getLogger("engagekit.devices").warning("Cannot open /home/jdoe/cam of Lab camera two")
        return [*sent(self, until_s), Packet(until_s, "picture", b"\xff\xd8\xff\xe0JFIF")]

    with patch.object(WebcamSimulator, "packets", with_pictures):
        _, file = pilot(devices=["webcam=Lab camera two"], simulate=True, guide=Skipping("blink", "look"))
    texts = {part.name: part.text for part in file.parts}
    assert "\tface\t" in texts["webcam.packets.txt"]
    assert "picture" not in texts["webcam.packets.txt"]
    assert "Cannot open" in texts["log.txt"]
    assert not any(secret in text for text in texts.values() for secret in ("jdoe", "Lab camera"))


def test_a_file_of_format_version_1_still_decodes_and_todays_has_its_fields(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[2] / "stored" / "pilot-format-1.zip") as archive:
        stored = json.loads(archive.read("results.json"))
        decode_capture("esense", Path(archive.extract("esense.packets.txt", tmp_path)), tmp_path / "ear.xdf")
    motion = engagekit.read_recording(tmp_path / "ear.xdf")["esense_imu"]
    assert len(motion.times_s) == 529 - 2  # its README counts the packets, of which two are settings
    assert np.linalg.norm(motion.values[:, :3], axis=1) == pytest.approx(1, abs=0.05)

    _, file = pilot(devices=["esense"], simulate=True, guide=Skipping("walk"))
    today = json.loads(file.parts[0].text)
    assert today["version"] == stored["version"] == 1
    assert today.keys() >= stored.keys()
    for name in ("checks", "steps"):
        assert today[name][0].keys() >= stored[name][0].keys()
