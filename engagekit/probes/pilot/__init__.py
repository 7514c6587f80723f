"""Five minutes with a new device: guide a wearer, record, and test each stream against physics."""
