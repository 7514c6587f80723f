"""engagekit's files as other people's programs see them. Nothing here imports engagekit."""

import json
from html.parser import HTMLParser

import h5py
import pandas as pd
import pyxdf


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def xdf_streams(path):
    """What pyxdf reads with its default settings, by stream name."""
    return {stream["info"]["name"][0]: stream for stream in pyxdf.load_xdf(path)[0]}


def events_in(streams, kind):
    """The events of one kind in :func:`xdf_streams`, each with its ``time_s``."""
    stream = streams["engagekit_events"]
    stamped = zip(stream["time_series"], stream["time_stamps"], strict=True)
    events = (json.loads(text) | {"time_s": time_s} for (text,), time_s in stamped)
    return [event for event in events if event["kind"] == kind]


class WindowsFile:
    """All of a windows file, as h5py reads it. ``data`` and ``present`` are by modality."""

    def __init__(self, path):
        with h5py.File(path) as file:
            self.attrs = dict(file.attrs)
            columns = file["windows"].items()
            self.table = pd.DataFrame(
                {name: (one.asstr() if one.dtype.kind in "OS" else one)[:] for name, one in columns}
            )
            signals = file["signals"].items()
            self.about = {name: dict(group.attrs) for name, group in signals}
            self.data = {name: group["data"][:] for name, group in signals}
            self.present = {name: group["present"][:].tolist() for name, group in signals}


class Page(HTMLParser):
    """An HTML file's tags, its text, and the cells of each table row."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.texts, self._cell = [], [], [], False
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        if tag in {"td", "th"}:
            self.rows[-1].append("")
            self._cell = True

    def handle_endtag(self, tag):
        self._cell = False

    def handle_data(self, data):
        self.texts.append(data)
        if self._cell:
            self.rows[-1][-1] += data

    def cell(self, row, column, by=None):
        """In the first table with that column, from the row that has ``row`` first, or under ``by``."""
        top = next(i for i, cells in enumerate(self.rows) if column in cells and by in (None, *cells))
        key = self.rows[top].index(by) if by else 0
        return next(cells for cells in self.rows[top:] if cells[key] == row)[self.rows[top].index(column)]
