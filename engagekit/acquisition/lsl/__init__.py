"""Lab Streaming Layer: how liblsl is set up and kept private, our outlets, and other programs' streams."""
