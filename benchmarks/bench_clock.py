"""Timestamp error against known true times: our fits, arrival stamps and pyxdf's dejitter."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyxdf
from scipy.optimize import linprog

from benchmarks.common import REFERENCE, Figure, show
from engagekit import read_recording
from engagekit.core.streams import Channel, StreamInfo
from engagekit.core.xdf import XdfWriter
from engagekit.devices.base import DeviceSettings
from engagekit.devices.capture import read_capture
from engagekit.devices.registry import get_device
from tests.support.arrivals import error_ms, make_trace, stamp_trace
from tests.support.stamping import judge, mixture, write

SEEDS = range(100, 105)
MIXTURES = range(50_000, 50_500)


def real_delays_s(name):
    """How far a capture's EEG packets arrive above the one line that lies under them all."""
    decoder = get_device("muse").decoder(DeviceSettings("muse"))
    counts, arrival_s = np.array(
        [
            (block.index + len(block.values), packet.arrival_s)
            for packet in read_capture(REFERENCE / f"data/captures/muse/{name}.txt.xz")
            for block in decoder.feed(packet)
            if block.info.name == "muse_eeg"
        ]
    ).T
    terms, arrival_s = np.column_stack([np.ones(len(counts)), counts / 256]), arrival_s - arrival_s[0]
    return arrival_s - terms @ linprog(-terms.sum(axis=0), terms, arrival_s, bounds=(None, None)).x


def pyxdf_times_s(stamps_s, rate_hz):
    info = StreamInfo("eeg", "EEG", (Channel("a"),), rate_hz, "int8", can_drop_samples=False)
    with tempfile.TemporaryDirectory() as folder:
        with XdfWriter(path := Path(folder, "a.xdf")) as writer:
            writer.write(writer.add_stream(info), stamps_s, np.zeros((len(stamps_s), 1)))
        return pyxdf.load_xdf(path)[0][0]["time_stamps"]


def cases():
    yield "Stalls, steady clock", {}
    yield "Stalls, loss and a reconnection", {"faults": True}
    faulty = {"faults": True, "ppm": 1500, "wander_ppm": 1500}
    yield "The same, clock wandering from 0 to 3,000 ppm", faulty
    for name in ("data_p1035", "data_p1041", "data_new_firmware"):
        yield f"The same, real delays of `{name}`", faulty | {"delays_s": real_delays_s(name)}
    # A gamma distribution with the median (41 ms) and 95th percentile (112 ms) reported for a Polar H10.
    delays_s = np.random.default_rng(0).gamma(2.2, 0.022, 10_000)
    sparse = {"rate_hz": 130, "per_packet": 73, "delays_s": delays_s, "faults": True}
    yield "ECG in 73-sample packets, Polar-like delays", sparse


def mixtures():
    """Other programs' stamps, with faults of every kind. No setting was chosen with these seeds in view."""
    errors_s, spoiled = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in MIXTURES:
            (stream,) = read_recording(write(Path(folder, "a.xdf"), sent := mixture(seed)))
            error_s, share = judge(stream, sent)
            errors_s.append(error_s)
            spoiled.append(share)
    median_ms, p99_ms, worst_ms = 1000 * np.percentile(errors_s, [50, 99, 100])
    return Figure(
        f"Each file's worst unspoiled sample, {len(MIXTURES)} mixtures of faults in other programs' stamps",
        f"median {median_ms:.1f} ms, p99 {p99_ms:.0f} ms, worst {worst_ms:.0f} ms; "
        f"{np.sum(np.array(errors_s) > 0.06)} over 60 ms; {np.mean(spoiled):.0%} of the samples spoiled",
    )


def measure() -> Iterator[Figure]:
    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    for what, settings in cases():
        errors = []
        for seed in SEEDS:
            trace = make_trace(seed, minutes=45, **settings)
            errors.append([error_ms(times_s, trace) for times_s in stamp_trace(trace)])
            if seed == SEEDS[0]:
                behind_s = np.arange(1 - trace.per_packet, 1) / trace.rate_hz
                arrivals_s = (trace.arrival_s[:, None] + behind_s).ravel()
                peers = [error_ms(s, trace) for s in (arrivals_s, pyxdf_times_s(arrivals_s, trace.rate_hz))]
        live, offline = np.max(errors, axis=0)
        yield Figure(
            f"Timestamp error, p99, worst of {len(SEEDS)} runs: {what}",
            f"{offline:.1f} ms offline, {live:.1f} ms live",
            f"arrival {peers[0]:.0f} ms, pyxdf {peers[1]:.0f} ms",
            "5 ms, 15 ms",
            offline <= 5 and live <= 15,
        )
    yield mixtures()


if __name__ == "__main__":
    show(measure())
