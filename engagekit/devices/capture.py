"""Raw packets as text, so that a recording can be decoded again.

Each line is an arrival time (ISO 8601, UTC), a channel and the payload in hex, separated by tabs. Our files
open with ``# key: value`` lines. Their times are the recording's clock plus ``clock_zero_unix_s``, written
with as many digits as it takes to get the same float back.
"""

import lzma
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from engagekit.core.errors import InputError, require_version
from engagekit.devices.base import Packet

VERSION = 1
MAX_LINE = 1 << 20
"""Characters. The largest packet, a datagram, needs an eighth of this."""
_UUID_LENGTH = 36
_MAX_PROBLEMS = 20
_MAX_LINES_BEFORE_PACKETS = 100
_EPOCH = datetime.fromtimestamp(0, UTC)
_LINE = re.compile(r" *+(.{19})(?:[.,]([0-9]{1,400}))?(Z|[+-][0-9:]+)?[\s,;]+([^\s,;]+)[,;]?(.*)", re.DOTALL)


@lru_cache(maxsize=16)
def _second_text(unix_s: int) -> str:
    return (_EPOCH + timedelta(seconds=unix_s)).isoformat()[:19]


@lru_cache(maxsize=16)
def _second_value(text: str, zone: str | None) -> int:
    return round((datetime.fromisoformat(text + (zone or "Z")) - _EPOCH).total_seconds())


def format_header(device: str, simulated: bool = False, clock_zero_unix_s: int = 0) -> str:
    return (
        f"# engagekit-capture: {VERSION}\n# device: {device}\n# simulated: {str(simulated).lower()}\n"
        f"# clock_zero_unix_s: {int(clock_zero_unix_s)}\n"
    )


def format_line(packet: Packet, clock_zero_unix_s: int = 0) -> str:
    whole = math.floor(packet.arrival_s)
    fraction = f"{Decimal(repr(float(packet.arrival_s))) - whole:f}"[2:]
    time = f"{_second_text(whole + clock_zero_unix_s)}.{fraction:0<6}+00:00"
    return f"{time}\t{packet.channel}\t{packet.payload.hex()}\n"


def parse_line(line: str, clock_zero_unix_s: int = 0) -> Packet:
    """Raises ``ValueError`` unless the line is a packet."""
    if not (match := _LINE.match(line.replace('"', ""))):
        raise ValueError("The line does not begin with a time and a channel.")
    whole = _second_value(match[1], match[3]) - clock_zero_unix_s
    return Packet(float(whole + Decimal(f"0.{match[2] or 0}")), match[4], bytes.fromhex(match[5]))


@dataclass
class Capture:
    """A capture file. Iterating reads its packets, and lists in ``problems`` what had to be skipped."""

    path: Path
    device: str = ""
    """Empty for files from other programs, whose arrival times are Unix seconds."""
    simulated: bool = False
    clock_zero_unix_s: int = 0
    problems: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Packet]:
        self.problems.clear()
        found, skipped = False, 0
        for number, line in enumerate(_lines(self.path, self.problems), 1):
            if line.isspace() or line.startswith("#"):
                continue
            try:
                # Other programs may leave off the last line end; we never do.
                if self.device and not line.endswith("\n"):
                    raise ValueError
                packet = parse_line(line, self.clock_zero_unix_s)
            except ValueError:
                if (skipped := skipped + 1) <= _MAX_PROBLEMS:
                    fault = "is not a packet" if line.endswith("\n") else "is cut short"
                    self.problems.append(f"{self.path.name}: line {number} {fault} and was skipped.")
                if not found and skipped > _MAX_LINES_BEFORE_PACKETS:
                    break
                continue
            found = True
            if not self.device and len(packet.channel) == _UUID_LENGTH:  # Ours are as the driver spelt them.
                packet = packet._replace(channel=packet.channel.lower())
            yield packet
        if skipped > _MAX_PROBLEMS:
            self.problems.append(f"{self.path.name}: {skipped - _MAX_PROBLEMS} more lines were skipped.")
        if not found and not self.device:
            raise InputError(
                f"{self.path} holds no packets. Each line of a capture is an ISO 8601 time, a channel and "
                "the payload in hex, separated by tabs. Check that this is the right file."
            )


def read_capture(path: Path) -> Capture:
    """Open a capture, plain or ``.xz``, from engagekit or from another program."""
    path = Path(path)
    comments = takewhile(lambda line: line.startswith("#") and line.endswith("\n"), _lines(path, []))
    header = {key.strip(): value.strip() for key, _, value in (line[1:].partition(":") for line in comments)}
    if (version := header.get("engagekit-capture")) is None:
        return Capture(path)
    require_version(int(version) if re.fullmatch("[0-9]{1,9}", version) else version, VERSION, path)
    if not re.fullmatch("-?[0-9]{1,12}", zero_s := header.get("clock_zero_unix_s", "0")):
        raise InputError(f"{path}: clock_zero_unix_s is {zero_s!r}, not whole seconds. Is the file damaged?")
    return Capture(path, header.get("device", ""), header.get("simulated") == "true", int(zero_s))


def _lines(path: Path, problems: list[str]) -> Iterator[str]:
    opener = lzma.open if path.suffix.lower() == ".xz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    problems.append(f"{path.name}: reading stopped at a line too long to be a packet.")
                    return
                yield line
    except (EOFError, lzma.LZMAError):
        problems.append(f"{path.name} is cut short or damaged; the packets before that point were read.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
