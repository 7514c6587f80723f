"""Bluetooth Low Energy: finding a unit, holding its link, and a simulated radio.

Only ``scanning``, ``link`` and ``backend`` import bleak. Drivers import ``link`` only as they connect, so
decoding and fast simulation never load it.
"""


def standard_uuid(short: str) -> str:
    """The full form of a 16-bit UUID such as ``2a37``. bleak's own function would load all of bleak."""
    return f"0000{short}-0000-1000-8000-00805f9b34fb"
