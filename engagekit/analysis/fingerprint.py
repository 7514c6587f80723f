"""A digest of the code behind a result, so that work is resumed only by the code that began it."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

_as_first_seen: dict[str, str] = {}


def code_digest(modules: Iterable[str] = ()) -> str:
    """Of engagekit and of the whole packages that these modules are in.

    A file that is edited under a running notebook is not yet the code that runs. So the digest also covers
    each package as this process first saw it, and a new process does not take up such a run's results.
    """
    digests = []
    for package in sorted({"engagekit", *(module.partition(".")[0] for module in modules)}):
        digest = hashlib.sha256()
        for path in _code_of(package):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        digests += [digest.hexdigest(), _as_first_seen.setdefault(package, digest.hexdigest())]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _code_of(package: str) -> list[Path]:
    """Its files, and those of the modules that lie beside it and that it imports, as a script's helpers do.

    Among installed packages only lone modules are followed: the rest are libraries.
    """
    files: list[Path] = []
    waiting, seen = _places_of(package), {package, "engagekit"}
    beside = {place.parent for place in waiting}
    while waiting:
        files += (found := _files_at(waiting.pop()))
        for name in sorted(set(_imported(found)) - seen) if package != "engagekit" else ():
            seen.add(name)
            for place in _places_of(name):
                is_library = place.is_dir() and place.parent.name in ("site-packages", "dist-packages")
                if place.parent in beside and not is_library:
                    waiting.append(place)
    return files


def _places_of(name: str) -> list[Path]:
    """A top-level module's file, or a package's folders."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if Path(place).is_absolute()]


def _files_at(place: Path) -> list[Path]:
    endings = tuple(ending for ending in all_suffixes() if ending != ".pyc")
    return [
        path for path in sorted([place, *place.rglob("*")]) if path.name.endswith(endings) and path.is_file()
    ]


def _imported(files: Iterable[Path]) -> Iterator[str]:
    for path in (path for path in files if path.suffix == ".py"):
        with suppress(SyntaxError, ValueError):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    yield node.module.partition(".")[0]
