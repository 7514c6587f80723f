"""Everything that puts signals on one clock: fitting, reading, quality and windows."""
