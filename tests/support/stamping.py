"""Streams with known true times, stamped as LSL bridges do and written as LabRecorder does."""

from dataclasses import dataclass

import numpy as np

from tests.support import labrecorder as lr

START_S = 5000.0
UNIX_S = 1.7e9
STAMPINGS = ("packet", "dated back", "burst", "right")


@dataclass
class Sent:
    """What one outlet sent. Unless it has ``values``, a sample's value is its number."""

    name: str
    declared_hz: float
    true_s: np.ndarray
    arrival_s: np.ndarray
    stamps_s: np.ndarray
    type: str = "Counter"
    values: np.ndarray | None = None
    steps: int = 0  # of its clock
    lossy: bool = False


def send(
    stamping,
    rate_hz=256,
    size=12,
    seconds=60,
    *,
    declared_hz=None,
    delay_s=0.02,
    lost=(),
    held=(),
    drop=0,
    seed=0,
):
    """Packets of ``size`` samples, each late by about ``delay_s``.

    ``lost`` and ``held`` are (start, length) in seconds, and ``drop`` is the chance that any packet is lost.
    """
    random = np.random.default_rng(seed)
    declared_hz = rate_hz if declared_hz is None else declared_hz
    true_s = START_S + np.arange(int(seconds * rate_hz) // size * size).reshape(-1, size) / rate_hz
    kept = random.random(len(true_s)) >= drop
    for start_s, length_s in lost:
        kept &= np.abs(true_s[:, -1] - START_S - start_s - length_s / 2) > length_s / 2
    true_s = true_s[kept]
    arrival_s = true_s[:, -1] + random.gamma(2, delay_s / 2, len(true_s))
    for start_s, length_s in held:
        end_s = START_S + start_s + length_s
        late = (arrival_s > end_s - length_s) & (arrival_s < end_s)
        arrival_s[late] = end_s + 2e-5 * size * np.arange(late.sum())
    arrival_s = np.maximum.accumulate(arrival_s)[:, None] + np.zeros(size)
    stamps_s = {
        "packet": lambda: arrival_s,
        "dated back": lambda: arrival_s - np.arange(size)[::-1] / declared_hz,
        "burst": lambda: np.maximum.accumulate((arrival_s + 1e-5 * np.arange(size)).ravel()),
        "right": lambda: true_s,
    }[stamping]()
    return Sent("a", declared_hz, true_s.ravel(), arrival_s.ravel(), stamps_s.ravel().copy(), lossy=drop > 0)


def markers(times_s, declared_hz=0, name="M"):
    times_s = START_S + np.array(times_s, float)
    return Sent(name, declared_hz, times_s, times_s, times_s.copy(), "Markers")


def write(path, *streams, offset_s=0.0, seed=0):
    """Each stream's own thread writes what has come every 0.5 s, and a clock offset every 5 s."""
    random, data, chunks = np.random.default_rng(seed), [lr.START], []
    end_s = max(sent.arrival_s[-1] for sent in streams) + 1
    for number, sent in enumerate(streams, 1):
        values = np.arange(len(sent.true_s)) if sent.values is None else sent.values
        values = np.ascontiguousarray(values, "<f4").reshape(len(values), -1)
        data.append(lr.header(number, sent.name, values.shape[1], sent.declared_hz, type=sent.type))
        pulls_s = np.arange(START_S + random.uniform(0, 0.5), end_s, 0.5003)
        ends = np.searchsorted(sent.arrival_s, pulls_s)
        for time_s, first, end in zip(pulls_s, [0, *ends], ends, strict=False):
            if end > first:
                chunks.append((time_s, lr.samples(number, sent.stamps_s[first:end], values[first:end])))
        for time_s in np.arange(START_S + 5 + random.uniform(0, 0.5), end_s, 5.0011):
            chunks.append((time_s, lr.offset(number, time_s - offset_s, offset_s + random.normal(0, 1e-5))))
        chunks.append((np.inf, lr.footer(number)))
    path.write_bytes(b"".join(data + [chunk for _, chunk in sorted(chunks)]))
    return path


_SENSORS = [(256, 12), (130, 73), (52, 3), (250, 10), (64, 6), (25, 1), (200, 36)]  # rate and packet size
_FAULTS = (
    "loss",
    "stall",
    "freeze",
    "loss and backlog",
    "stray",
    "stray packet",
    "back",
    "forwards",
    "and back",
)


def mixture(seed):
    """Three minutes of some sensor through some bridge, with a fault of any kind every 40 s."""
    random = np.random.default_rng(seed)
    stamping, (nominal_hz, size) = random.choice(STAMPINGS), _SENSORS[random.integers(len(_SENSORS))]
    declared_hz = nominal_hz * random.choice([1, 1, 1, 0.5, 1.25, 0 if stamping != "dated back" else 1])
    faults = [(str(random.choice(_FAULTS)), at_s + random.uniform(0, 5)) for at_s in (20, 60, 100, 140)]
    lost, held = [], []
    for fault, at_s in faults:
        lost_s = random.uniform(0.7, 8) * ("loss" in fault)
        held_s = {"stall": random.uniform(0.2, 2), "freeze": random.uniform(16, 25), "loss and backlog": 6}
        lost += [(at_s, lost_s)] * bool(lost_s)
        held += [(at_s + lost_s, held_s[fault])] if fault in held_s else []
    drop = random.choice([0, 0, 0.02, 0.14]) if size > 30 and declared_hz == nominal_hz else 0
    sent = send(
        stamping,
        nominal_hz * (1 + random.uniform(-0.002, 0.002)),
        size,
        180,
        declared_hz=declared_hz,
        delay_s=random.choice([0.002, 0.015, 0.03]),
        lost=lost,
        held=held,
        drop=drop,
        seed=seed,
    )
    for fault, at_s in faults:
        row, step_s = np.searchsorted(sent.true_s, START_S + at_s) // size * size, random.uniform(2.5, 60)
        wild_s = random.choice([np.nan, 0, UNIX_S, START_S - 90])
        if fault == "stray":
            sent.stamps_s[row + random.integers(size)] = wild_s
            sent.stamps_s[random.choice([0, -1])] = random.choice([np.nan, 0, UNIX_S])
        elif fault == "stray packet":
            sent.stamps_s[row : row + size] += UNIX_S
        elif fault in ("back", "forwards"):
            sent.stamps_s[row:] += step_s if fault == "forwards" else -step_s
            sent.steps += 1
        elif fault == "and back":
            sent.stamps_s[row : row + size * round(8 * nominal_hz / size)] += step_s * random.choice([-1, 1])
            sent.steps += 2
    return sent


def loss_at_step(seed, packets=None):
    """Three minutes with one step of the clock, at which ``packets`` are lost; by default 0.7 to 8 s."""
    random = np.random.default_rng(seed)
    stamping, (nominal_hz, size) = random.choice(STAMPINGS), _SENSORS[random.integers(len(_SENSORS))]
    rate_hz, delay_s = nominal_hz * (1 + random.uniform(-0.002, 0.002)), random.choice([0.002, 0.015, 0.03])
    packet_s = size / rate_hz
    at_s = (round(random.uniform(40, 140) / packet_s) + 0.25) * packet_s - 1 / rate_hz
    lost = [(at_s, random.uniform(0.7, 8) if packets is None else packets * packet_s)]
    sent = send(stamping, rate_hz, size, 180, declared_hz=nominal_hz, delay_s=delay_s, lost=lost, seed=seed)
    after = np.repeat(sent.true_s[size - 1 :: size], size) > START_S + at_s
    sent.stamps_s[after] += random.uniform(2.5, 60) * random.choice([-1, 1])
    return sent


def judge(stream, sent):
    """The largest error outside the spoiled stretches, and the share of the samples that lies in them."""
    spoiled = np.zeros(len(stream.times_s), bool)
    for start_s, end_s in stream.spoiled_s:
        spoiled |= (stream.times_s >= start_s) & (stream.times_s <= end_s)
    errors_s = np.abs(stream.times_s - sent.true_s[stream.values[:, 0].astype(int)])
    return errors_s[~spoiled].max(initial=0), spoiled.mean()
