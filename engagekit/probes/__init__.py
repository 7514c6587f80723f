"""A study: its file, allocation, stopping points and state machine. All Qt is in ``gui``."""
