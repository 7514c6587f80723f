"""Writing recordings as a BIDS 1.11 dataset."""
