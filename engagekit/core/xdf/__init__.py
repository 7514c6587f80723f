"""XDF 1.0: a writer that survives a crash, and a reader that returns what is there and nothing else."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from engagekit.core.events import EVENTS, decode_event, session_info_of
from engagekit.core.xdf.headers import header_xml, parse_header
from engagekit.core.xdf.reader import XdfContents, XdfStream, read_xdf
from engagekit.core.xdf.writer import XdfWriter

__all__ = [
    "XdfContents",
    "XdfStream",
    "XdfWriter",
    "copy_streams",
    "header_xml",
    "parse_header",
    "participants_in",
    "read_xdf",
    "repair_xdf",
]


def repair_xdf(path: Path | str, out: Path | str) -> XdfContents:
    """For programs that cannot read a damaged file: copy all that is whole, and add the footers."""
    from engagekit.core.register import output  # here, so that reading and recording do not load it

    with output(Path(out), "repaired recording", [path]) as draft:
        contents = read_xdf(path)
        draft.participants = participants_in(contents.streams, path)
        draft.expect(Path(path).stat().st_size)
        with XdfWriter(draft.path) as writer:
            copy_streams(contents.streams, writer)
    return contents


def participants_in(streams: Sequence[XdfStream], where: object) -> set[str] | None:
    """Whom a recording's own events name; None if they name nobody."""
    texts = (text for stream in streams if stream.info.name == EVENTS.name for text in stream.values.flat)
    events = (event for text in texts if (event := decode_event(0.0, str(text), where)))
    return {str(participant)} if (participant := session_info_of(events).participant) else None


def copy_streams(streams: Sequence[XdfStream], writer: XdfWriter) -> None:
    """Chunks and clock offsets keep their order in the file, which tells a reader when each was recorded."""
    pieces: list[tuple[int, Callable[[], None]]] = []
    for stream in streams:
        stream_id, start = writer.add_stream(stream.info, stream.xml), 0
        for byte, end in stream.chunk_ends.tolist():
            stamps_s, values, start = stream.stamps_s[start:end], stream.values[start:end], end
            pieces.append((byte, partial(writer.write, stream_id, stamps_s, values)))
        for byte, offset in zip(stream.offset_bytes.tolist(), stream.offsets[:, 1:].tolist(), strict=True):
            pieces.append((byte, partial(writer.write_offset, stream_id, *offset)))
    for _, write in sorted(pieces, key=lambda piece: piece[0]):
        write()
        writer.flush()
