"""XDF 1.0: a writer that survives a crash, and a reader that returns what is there and nothing else."""

from engagekit.core.xdf.headers import header_xml, parse_header
from engagekit.core.xdf.reader import XdfContents, XdfStream, read_xdf
from engagekit.core.xdf.repair import repair_xdf
from engagekit.core.xdf.writer import XdfWriter

__all__ = [
    "XdfContents",
    "XdfStream",
    "XdfWriter",
    "header_xml",
    "parse_header",
    "read_xdf",
    "repair_xdf",
]
