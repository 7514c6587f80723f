"""A stream's description as the XML that XDF and LSL share."""

import math
import re
from typing import cast
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from engagekit.core.errors import InputError
from engagekit.core.streams import Channel, ChannelFormat, StreamInfo
from engagekit.core.xdf.chunks import VALUE_TYPES

MAX_CHANNELS = 16_384
MAX_HEADER_BYTES = 16 * 2**20
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _add(parent: Element, **fields: object) -> Element:
    for name, value in fields.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        SubElement(parent, name).text = _NOT_XML.sub("", text)
    return parent


def header_xml(info: StreamInfo) -> str:
    root = _add(
        Element("info"),
        name=info.name,
        type=info.type,
        channel_count=len(info.channels),
        nominal_srate=info.rate_hz,
        channel_format=info.format,
        source_id=info.source_id,
    )
    desc = SubElement(root, "desc")
    channels = SubElement(desc, "channels")
    for channel in info.channels:
        _add(SubElement(channels, "channel"), label=channel.label, unit=channel.unit, type=channel.type)
    _add(SubElement(desc, "acquisition"), **info.meta)
    _add(SubElement(desc, "synchronization"), offset_mean=0, can_drop_samples=info.can_drop_samples)
    _add(SubElement(desc, "engagekit"), simulated=info.simulated, replayed=info.replayed)
    return '<?xml version="1.0"?>' + tostring(root, encoding="unicode")


def readable_header_xml(info: StreamInfo) -> str:
    """The header, unless it could not be read back, as with a plug-in's misspelt format."""
    try:
        parse_header(xml := header_xml(info))
    except InputError as error:
        raise InputError(f"The stream {info.name} cannot be stored: {error}.") from None
    return xml


def parse_header(xml: str) -> StreamInfo:
    """Read anyone's stream header. Channels it does not describe are called ``ch1``, ``ch2`` and so on."""
    if len(xml) > MAX_HEADER_BYTES or "<!DOCTYPE" in xml:
        raise InputError(f"it is over {MAX_HEADER_BYTES >> 20} MB or defines XML entities")
    try:
        root = fromstring(xml)
        count = int(root.findtext("channel_count", ""))
        rate_hz = float(root.findtext("nominal_srate", ""))
    except (ParseError, ValueError) as error:
        raise InputError(f"its XML is damaged or lacks a channel count or rate ({error})") from None

    def text(path: str, parent: Element = root) -> str:
        return parent.findtext(path, "").strip()

    if not 0 < count <= MAX_CHANNELS:
        raise InputError(f"it declares {count:,} channels, and the limit is 1 to {MAX_CHANNELS:,}")
    if (kind := text("channel_format")) not in {*VALUE_TYPES, "string"}:
        raise InputError(
            f"it declares the unknown format {kind[:40]!r}, not string, {', '.join(VALUE_TYPES)}"
        )
    described = root.findall("desc/channels/channel")[:count]
    described += [Element("channel")] * (count - len(described))
    return StreamInfo(
        name=text("name") or "unnamed",
        type=text("type"),
        channels=tuple(
            Channel(
                text("label", item) or text("name", item) or f"ch{i}", text("unit", item), text("type", item)
            )
            for i, item in enumerate(described, 1)
        ),
        rate_hz=rate_hz if 1e-9 < rate_hz < math.inf else 0.0,
        format=cast(ChannelFormat, kind),
        source_id=text("source_id"),
        can_drop_samples=text("desc/synchronization/can_drop_samples").lower() == "true",
        simulated=text("desc/engagekit/simulated") == "true",
        replayed=text("desc/engagekit/replayed") == "true",
        meta={
            item.tag: (item.text or "").strip()
            for item in root.findall("desc/acquisition/*") + root.findall("hostname")
        },
    )
