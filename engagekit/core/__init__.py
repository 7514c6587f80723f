"""The vocabulary every other part shares: streams, recordings, events, errors and stored files."""
