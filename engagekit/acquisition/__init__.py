"""The running rig: supervise sources, stamp, and fan out to the recorder, LSL and monitors."""
