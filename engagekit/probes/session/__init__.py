"""Running a participant: the flow, the journal, the checks and the demo. No Qt is imported here."""
