"""Paths as people type and paste them on Windows."""

from pathlib import PureWindowsPath

import pytest

from engagekit.core.study_data import path_in


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"E:\Lab backups"', r"E:\Lab backups\P01"),
        (r'"\\server\lab\backups"', r"\\server\lab\backups\P01"),
        ("E:", r"E:\P01"),
        ("C:", r"C:\P01"),
        (r"copies\2027", r"C:\study\copies\2027\P01"),
        ('"a" and "b"', r'C:\study\"a" and "b"\P01'),
    ],
)
def test_a_pasted_path_and_a_bare_drive_point_where_they_seem_to(written, meant):
    assert path_in(PureWindowsPath(r"C:\study"), written) / "P01" == PureWindowsPath(meant)
