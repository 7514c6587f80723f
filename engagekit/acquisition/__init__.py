"""The running rig: supervise sources, stamp their samples, and fan them out to disk, LSL and monitors."""
