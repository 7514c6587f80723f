"""Speech to text, with a Whisper model that runs on this computer."""
