"""On an Intel Mac every extra installs, and what it must leave out is explained."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from engagekit.core import errors

# The versions in constraints.txt publish no macOS x86-64 wheel, or depend on a package that has none.
NO_WHEEL = {"mediapipe", "torch", "chronos-forecasting", "aeon", "numba", "onnxruntime", "ai-edge-litert"}


def installed_on(system, machine):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    extras = project["project"]["optional-dependencies"].values()
    requirements = [Requirement(line) for extra in extras for line in extra]
    computer = {"sys_platform": system, "platform_machine": machine}
    return {r.name for r in requirements if r.marker is None or r.marker.evaluate(computer)}


def test_only_intel_macs_go_without():
    assert not NO_WHEEL & installed_on("darwin", "x86_64")
    for computer in ("darwin", "arm64"), ("win32", "AMD64"), ("linux", "x86_64"):
        assert installed_on(*computer) >= NO_WHEEL


@pytest.mark.parametrize(
    ("machine", "module", "advice"),
    [
        ("x86_64", "torch", "Intel Macs"),
        ("x86_64", "lightgbm", "pip install"),
        ("arm64", "torch", "pip install"),
    ],
)
def test_pip_is_advised_only_where_it_would_help(monkeypatch, machine, module, advice):
    monkeypatch.setattr(errors, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(errors, "platform", SimpleNamespace(machine=lambda: machine))
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(errors.MissingExtraError, match=advice):
        errors.require_extra("train", module)
