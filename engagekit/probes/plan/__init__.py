"""Natural stopping points: where in a lecture a probe interrupts least."""
