"""What decoding costs: real Athena captures, and every simulated device of the study.

With muselsl 2.5 installed, its Athena decoder is timed on the same packets.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec

from benchmarks.common import REFERENCE, Figure, cpu_seconds, show
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.capture import format_line, parse_line, read_capture
from engagekit.devices.person import Person
from engagekit.devices.registry import STUDY_DEVICES, get_device

CAPTURES = ("data_p21", "data_p1035", "data_p1041", "data_new_firmware", "test_eeg_quality")
LIMIT_US = 55
SIMULATED_S = 300


def decode(device: str, packets: Iterable[Packet]) -> None:
    decoder = get_device(device).decoder(DeviceSettings(device))
    for packet in packets:
        decoder.feed(packet)


def decode_text(lines: list[str]) -> None:
    decode("muse", map(parse_line, lines))


def decode_with_muselsl(packets: Iterable[Packet]) -> None:
    from muselsl import athena

    for notification in packets:
        for packet in athena.split_packets(notification.payload):
            for tag, _, payload in athena.iter_sensor_blocks(packet):
                _, channels, samples, *_ = athena.get_sensor_config(tag)
                if tag in (0x11, 0x12):
                    athena.decode_eeg(payload, channels, samples)
                elif tag in (0x34, 0x35, 0x36):
                    athena.decode_optics(payload, tag, channels, samples)
                elif tag == 0x47:
                    athena.decode_acc_gyro(payload, samples)


def simulate_and_decode() -> None:
    person = Person()
    for device in STUDY_DEVICES:
        simulator = get_device(device).simulator(DeviceSettings(device), person, 0.0, 0)
        decode(
            device,
            (packet for end_s in range(30, SIMULATED_S + 1, 30) for packet in simulator.packets(end_s)),
        )


def measure() -> Iterator[Figure]:
    for name in CAPTURES:
        packets = list(read_capture(REFERENCE / "data" / "captures" / "muse" / f"{name}.txt.xz"))
        lines = [format_line(packet) for packet in packets]
        live_us, text_us = (
            cpu_seconds(work, 5) / len(packets) * 1e6
            for work in (partial(decode, "muse", packets), partial(decode_text, lines))
        )
        result = f"{live_us:.0f} µs a notification, {text_us:.0f} µs from text"
        peer = ""
        if find_spec("muselsl"):
            peer_us = cpu_seconds(partial(decode_with_muselsl, packets)) / len(packets) * 1e6
            peer = f"muselsl {peer_us:.0f} µs ({peer_us / live_us:.0f} times ours)"
        yield Figure(f"Athena decoding, {name}", result, peer, f"≤ {LIMIT_US} µs", text_us <= LIMIT_US)
    cost_ms = cpu_seconds(simulate_and_decode) / SIMULATED_S * 1000
    yield Figure("Six devices: simulate, encode and decode", f"{cost_ms:.1f} ms a simulated second")


if __name__ == "__main__":
    show(measure())
