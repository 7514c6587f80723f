"""Timestamp error against known true times: our fits, arrival stamps and pyxdf's dejitter."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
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
from engagekit.devices.muse.simulator import SimulatedAthena
from engagekit.devices.person import Person
from engagekit.devices.polar.simulator import SimulatedH10
from engagekit.devices.registry import get_device
from engagekit.devices.simulation import FAULT_KINDS, Fault
from tests.support.arrivals import error_ms, make_trace, reconnecting, stamp_device, stamp_trace
from tests.support.stamping import judge, loss_at_step, mixture, write

# No setting was chosen with these seeds in view.
SEEDS = range(73_100, 73_110)
MIXTURES = range(120_000, 123_000)
STEPS = range(130_000, 130_300)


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
    """What each row is, and how to make its packets from a seed."""
    steady = partial(make_trace, minutes=45)
    yield "Stalls, steady clock", steady
    yield "Stalls, loss and a reconnection", partial(steady, faults=True)
    wandering = partial(steady, faults=True, ppm=1500, wander_ppm=1500)
    yield "The same, clock wandering from 0 to 3,000 ppm", wandering
    real = {
        name: partial(wandering, delays_s=real_delays_s(name))
        for name in ("data_p1035", "data_p1041", "data_new_firmware")
    }
    for name, trace in real.items():
        yield f"The same, real delays of `{name}`", trace
    yield "20-minute runs, real delays of `data_p1035`", partial(real["data_p1035"], minutes=20)
    yield (
        "A counter that restarts every 150 s, real delays of `data_new_firmware`",
        lambda seed: reconnecting(real["data_new_firmware"](seed, faults=False), 150),
    )
    # A gamma distribution with the median (41 ms) and 95th percentile (112 ms) reported for a Polar H10.
    delays_s = np.random.default_rng(0).gamma(2.2, 0.022, 10_000)
    sparse = partial(steady, rate_hz=130, per_packet=73, delays_s=delays_s, faults=True)
    yield "ECG in 73-sample packets, Polar-like delays", sparse


def reconnecting_athena(seed):
    athena = SimulatedAthena(DeviceSettings("muse"), Person(seed), seed=seed, new_firmware=True)
    faults = [Fault("restart", at_s, 8) for at_s in range(150, 1200, 150)]
    return stamp_device(athena, faults, "muse_eeg", 1200)


def faulty_polar(seed):
    """Each fault of a link in each quarter of 44 minutes."""
    random = np.random.default_rng(seed)
    lengths_s = {"drop": (0.2, 2), "stall": (0.2, 1.5), "restart": (4, 15), "hang": (6, 15)}
    faults = [
        Fault(kind, start_s + random.uniform(0, 660), random.uniform(*lengths_s.get(kind, (0, 0))))
        for kind in FAULT_KINDS
        for start_s in range(0, 2640, 660)
    ]
    strap = SimulatedH10(DeviceSettings("polar"), Person(seed), seed=seed)
    return stamp_device(strap, faults, "polar_ecg", 2640)


def worst(what, runs, peers=""):
    """``runs`` gives each one's live, refitted and true times."""
    errors_ms = [
        [error_ms(live_s, true_s), error_ms(refitted_s, true_s)] for live_s, refitted_s, true_s in runs
    ]
    live, offline = np.max(errors_ms, axis=0)
    return Figure(
        f"Timestamp error, p99, worst of {len(errors_ms)} runs: {what}",
        f"{offline:.1f} ms offline, {live:.1f} ms live",
        peers,
        "5 ms, 15 ms",
        offline <= 5 and live <= 15,
    )


def peers(trace):
    arrivals_s = (trace.arrival_s[:, None] + np.arange(1 - trace.per_packet, 1) / trace.rate_hz).ravel()
    pyxdf_ms = error_ms(pyxdf_times_s(arrivals_s, trace.rate_hz), trace.true_s)
    return f"arrival {error_ms(arrivals_s, trace.true_s):.0f} ms, pyxdf {pyxdf_ms:.0f} ms"


def other_programs(what, make, seeds):
    """``make`` gives what another program sent, from a seed."""
    errors_s, spoiled = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            (stream,) = read_recording(write(Path(folder, "a.xdf"), sent := make(seed), seed=seed))
            error_s, share = judge(stream, sent)
            errors_s.append(error_s)
            spoiled.append(share)
    median_ms, p99_ms, worst_ms = 1000 * np.percentile(errors_s, [50, 99, 100])
    return Figure(
        f"Each file's worst unspoiled sample, {len(seeds)} files of other programs: {what}",
        f"median {median_ms:.1f} ms, p99 {p99_ms:.0f} ms, worst {worst_ms:.0f} ms; "
        f"{np.sum(np.array(errors_s) > 0.06)} over 60 ms; {np.mean(spoiled):.1%} of the samples spoiled",
    )


def measure() -> Iterator[Figure]:
    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    for what, make in cases():
        runs = ((*stamp_trace(trace), trace.true_s) for trace in map(make, SEEDS))
        yield worst(what, runs, peers(make(SEEDS[0])))
    yield worst("A new-firmware Athena that reconnects every 150 s", map(reconnecting_athena, SEEDS))
    yield worst("A Polar H10 with 28 faults", map(faulty_polar, SEEDS))
    yield other_programs("mixtures of faults", mixture, MIXTURES)
    for what, packets in (("nothing", 0), ("one packet", 1), ("0.7 to 8 s", None)):
        yield other_programs(f"a step at which {what} is lost", partial(loss_at_step, packets=packets), STEPS)


if __name__ == "__main__":
    show(measure())
