"""Getting a session onto disk, and keeping it when the disk fails."""
