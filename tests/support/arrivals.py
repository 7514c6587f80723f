"""Packets with known true times, arriving as they do over a radio link."""

from dataclasses import dataclass

import numpy as np

from engagekit.acquisition.offline import OfflineDevice
from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.devices.base import CONNECTED, Packet
from engagekit.sync.clock import LiveClock, refit


@dataclass
class Trace:
    rate_hz: float
    per_packet: int
    index: np.ndarray  # of each packet's first sample, within its run
    run: np.ndarray
    arrival_s: np.ndarray
    true_s: np.ndarray  # of every sample that arrived


def make_trace(
    seed=0, minutes=10, rate_hz=256, per_packet=12, ppm=60, wander_ppm=3, faults=False, delays_s=None
):
    """``wander_ppm`` is the amplitude of a slow swing in rate (period 25 to 50 minutes).

    ``faults`` adds 0.1% loss, five dropouts and an 8 s reconnection that restarts the counter. Without
    ``delays_s``, packets wait for a 30 ms connection interval and 10% are sent again. Each minute has a
    stall of 0.1 to 1 s.
    """
    random = np.random.default_rng(seed)
    packets = int(minutes * 60 * rate_hz / per_packet)
    nominal_s = np.arange(packets * per_packet) / rate_hz
    swing = np.sin(2 * np.pi * (nominal_s / random.uniform(1500, 3000) + random.random()))
    true_s = (1000 + np.cumsum(1 / (1 + (ppm + wander_ppm * swing) * 1e-6)) / rate_hz).reshape(packets, -1)
    if delays_s is None:
        arrival_s = (np.ceil(true_s[:, -1] / 0.03) + random.geometric(0.9, packets) - 1) * 0.03
        arrival_s += random.exponential(0.0005, packets)
    else:
        arrival_s = true_s[:, -1] + random.choice(delays_s, packets)
    for start_s in random.uniform(arrival_s[0], arrival_s[-1], int(minutes)):
        end_s = start_s + random.uniform(0.1, 1)
        arrival_s[(arrival_s > start_s) & (arrival_s < end_s)] = end_s
    arrival_s = np.maximum.accumulate(arrival_s)
    index, run, kept = np.arange(packets) * per_packet, np.zeros(packets, int), np.ones(packets, bool)
    if faults:
        kept = random.random(packets) > 0.001
        for start_s in random.uniform(arrival_s[0], arrival_s[-1], 5):
            kept &= ~((arrival_s > start_s) & (arrival_s < start_s + random.uniform(0.2, 3)))
        again = int(packets * random.uniform(0.3, 0.7))
        kept[again - int(8 * rate_hz / per_packet) : again] = False
        index[again:] -= index[again]
        run[again:] = 1
    return Trace(rate_hz, per_packet, index[kept], run[kept], arrival_s[kept], true_s[kept].ravel())


def reconnecting(trace, every_s):
    """The same packets, less 8 s of them at each reconnection. Each restarts the counter."""
    true_s = trace.true_s.reshape(-1, trace.per_packet)
    run, within_s = np.divmod(true_s[:, -1] - true_s[0, -1], every_s)
    kept, run = within_s < every_s - 8, run.astype(int)
    index = trace.index - trace.index[np.searchsorted(run, run)]
    arrival_s = trace.arrival_s[kept]
    return Trace(trace.rate_hz, trace.per_packet, index[kept], run[kept], arrival_s, true_s[kept].ravel())


def stamp_trace(trace, delay_s=0.0):
    """The live stamps and the refitted times."""
    info = StreamInfo("test", "EEG", (Channel("a"),), trace.rate_hz)
    clock, values = LiveClock(info, delay_s), np.zeros((trace.per_packet, 1))
    packets = zip(trace.index.tolist(), trace.run.tolist(), trace.arrival_s.tolist(), strict=True)
    live_s = np.concatenate([clock.stamp(Block(info, values, i, run=run), at) for i, run, at in packets])
    timing = clock.take_timing()
    return live_s, refit(live_s, timing.times_s, timing.values, delay_s)[0]


def stamp_device(simulator, faults, stream, seconds):
    """The live stamps, the refitted times and the true ones, of a simulated device through its decoder."""
    for fault in faults:
        simulator.inject(fault)
    simulator.keep_truth()
    packets = [Packet(0.0, CONNECTED, b""), *simulator.packets(seconds)]
    chunks = OfflineDevice(simulator.settings, simulated=True).take(packets)
    live_s = np.concatenate([chunk.times_s for chunk in chunks if chunk.info.name == stream])
    (timing,) = (chunk for chunk in chunks if chunk.info.name == f"{stream}_timing")
    truth = simulator.take_truth()[stream]
    return live_s, refit(live_s, timing.times_s, timing.values, 0.0)[0], truth.times_s[truth.delivered]


def error_ms(times_s, true_s, percentile=99):
    """After removing one constant, over all samples, the first seconds of each connection included."""
    errors_s = times_s - true_s
    return 1000 * np.percentile(np.abs(errors_s - np.median(errors_s)), percentile)
