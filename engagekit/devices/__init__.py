"""A folder per device: protocol (bytes and values, no I/O), driver and simulator."""
