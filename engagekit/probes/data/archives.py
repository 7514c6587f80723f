"""Looking into zip and tar files for a participant. An archive is the lab's own, and is never changed."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from engagekit.probes.data.fingerprints import DAMAGED, fingerprint_in, read_head, unpacked
from engagekit.probes.data.person import Subject
from engagekit.probes.data.recognition import LONGEST_TEXT, is_named_after, is_text, mentions

_ZIP = b"PK\x03\x04"
_CLOSED = (
    *(
        b"7z\xbc\xaf\x27\x1c",
        b"Rar!\x1a\x07",
        b"\x28\xb5\x2f\xfd",
        b"\x04\x22\x4d\x18",
        b"MSCF",
    ),  # zstd, lz4, cab
    *(b"age-encryption.org/", b"-----BEGIN PGP MESSAGE", b"-----BEGIN AGE", b"Salted__", b"LUKS\xba\xbe"),
)
_ARCHIVES = {
    *(".zip", ".zipx", ".tar", ".tgz", ".7z", ".rar", ".zst", ".lz4", ".cab", ".sitx", ".z01", ".001"),
    *(".gpg", ".pgp", ".age", ".enc", ".aes", ".hc", ".tc", ".dmg", ".iso", ".vhd", ".vhdx"),
}
_READ_ONLY_AS_FILES = (b"\x89HDF", b"PAR1")

Verdict = Literal["holds", "clean", "closed"]


def look_into(path: Path, subject: Subject) -> Verdict | None:
    """None if it is no archive. It is ``closed`` if any of it cannot be read and the rest is clean."""
    with path.open("rb") as file:
        head = read_head(unpacked(file), 512)
    if not _is_archive(path.name, head):
        return None
    verdict: Verdict = "clean"
    try:
        for name, member in _zipped(path) if head.startswith(_ZIP) else _tarred(path):
            if (found := _examine(PurePosixPath(name), member, subject)) == "holds":
                return found
            verdict = "closed" if found == "closed" else verdict
    except (
        *DAMAGED,
        zipfile.BadZipFile,
        tarfile.TarError,
        RuntimeError,
        ValueError,
    ):  # RuntimeError: a password
        return "closed"
    return verdict


def _is_archive(name: str, head: bytes) -> bool:
    by_content = head.startswith((_ZIP, *_CLOSED)) or head[257:262] == b"ustar"
    return by_content or PurePosixPath(name).suffix.lower() in _ARCHIVES


def _zipped(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            with archive.open(info) as member:
                yield info.filename, member


def _tarred(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(path) as archive:
        for info in archive:
            if info.isfile() and (member := archive.extractfile(info)):
                yield info.name, member


def _examine(name: PurePosixPath, member: IO[bytes], subject: Subject) -> Verdict:
    content = unpacked(member)
    head = read_head(content)
    if fingerprint := fingerprint_in(head, content):
        return "holds" if fingerprint.is_among(subject.fingerprint) else "clean"
    if any(is_named_after(part, subject.ids) for part in name.parts):
        return "holds"
    if _is_archive(name.name, head) or head.startswith(_READ_ONLY_AS_FILES):
        return "closed"
    text = (head + read_head(content, LONGEST_TEXT)).decode(errors="replace") if is_text(name.name) else ""
    if name.suffix == ".xml":  # a spreadsheet is a zip file, whose tags name cells such as P2
        text = re.sub(r"<[^<>]*>", " ", text)
    return "holds" if mentions(f"{name.name} {text}", subject.ids) else "clean"
