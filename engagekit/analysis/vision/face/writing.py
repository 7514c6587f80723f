"""Writing a frame table, a stretch at a time, as CSV or Parquet."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from engagekit.analysis.vision.face.columns import BODY_POINTS, FACE_POINTS, FORMAT_VERSION, HAND_POINTS
from engagekit.core.streams import Array, Floats

_IN_PIXELS = frozenset(FACE_POINTS + HAND_POINTS + BODY_POINTS)


class TableWriter(ExitStack):
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        super().__init__()
        self._precision = np.array([1e2 if name in _IN_PIXELS else 1e5 for name in columns])
        fields = [
            ("frame", pa.int64()),
            ("time_s", pa.float64()),
            *((name, pa.float32()) for name in columns),
        ]
        self._schema = pa.schema([*fields, ("format_version", pa.int64())])
        path.parent.mkdir(parents=True, exist_ok=True)
        file = self.enter_context(path.open("wb"))
        if path.suffix.lower() == ".parquet":
            from pyarrow import parquet

            writer = parquet.ParquetWriter(file, self._schema, compression="zstd", use_dictionary=False)
        else:
            file.write(",".join(self._schema.names).encode() + b"\n")
            options = csv.WriteOptions(include_header=False, batch_size=512)
            writer = csv.CSVWriter(file, self._schema, write_options=options)
        self._writer = self.enter_context(writer)

    def write(self, frames: Array, times_s: Floats, values: Array) -> None:
        rounded = np.asfortranarray(np.round(values * self._precision) / self._precision, np.float32)
        columns = [
            frames.astype(np.int64),
            times_s.round(6),
            *rounded.T,
            np.full(len(frames), FORMAT_VERSION),
        ]
        typed = zip(columns, self._schema.types, strict=True)
        arrays = [pa.array(column, kind, mask=np.isnan(column)) for column, kind in typed]
        self._writer.write_table(pa.Table.from_arrays(arrays, schema=self._schema))
