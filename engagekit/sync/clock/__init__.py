"""Gives every sample its time on the host's clock: live as packets arrive, and again with hindsight.

The problem
-----------
A packet tells two times. Its *device time* comes from a counter or the device's clock: it is evenly spaced,
but starts anywhere and runs a little fast or slow. Its *arrival* is on the host's clock, but is late by a
radio delay that scatters by 100 ms and more. We want the spacing of the first on the clock of the second.

The idea
--------
Call ``arrival - device time`` the *lag*. It is the offset between the two clocks, plus the delay. A packet
can be late but never early, so the quickest packets trace the offset, whatever the others do::

    lag |    .        .   :        .
        | .    .  .     . :.   .      .  .      each dot is a packet; the column is a stall
        |  . .   .  . .   :  .   _.__._.__.__
        |_.____.____.__._.:__.--'               the lower envelope; its slope is the drift
        +------------------------------------ device time

1. Keep the least lag of each second.
2. Over a window of those, take the edge of their lower convex hull that spans the window's middle. No
   point lies below that line, and no late packet can move it.
3. A sample's time is its device time plus the envelope there.

A long window averages out the delays, and a short one follows a clock whose rate wanders, so the window's
length is chosen from the data. The delay that even the quickest packet has cannot be seen. It is measured
by hand, and subtracted as ``delay_s``.

With hindsight, a device that tells its own time gets one step more. The envelope only picks out the quick
packets, and one smooth curve is laid through those of all its runs, which share their rate.

What breaks the line
--------------------
- A *stall* or a *freeze*: the lag rises, a backlog arrives in a burst, and the lag is back where it was. The
  backlog's points are left out of the fit, which puts its samples back in place.
- A *counted loss*: device time and arrival leap together, so the lag is unchanged. The leap stays a gap.
- An *uncounted loss*, on a device that does not number its samples: the lag steps up and stays up. The fit
  starts again after the step, which makes the loss a gap.
- A new *run*: the device's clock restarts, goes back or leaps ahead. The level starts again, and what is
  known of the rate is kept.

Other programs' streams
-----------------------
Most bridges stamp samples when they arrive. The sample's number then serves as its device time, and the fit
is the same. But nothing in such a file can be taken on trust, so stray stamps and steps of the clock are
undone first, the rate is measured, and the fit is checked afterwards. Each repair is a *fault*, which is
told to the user, and one that leaves doubt *spoils* its stretch for windows.

Who does what
-------------
``envelope``    steps 1 and 2, and the choice of window
``live``        stamps each block from the past alone, and keeps a row about it in a companion stream
``lag_line``    the line that it stamps from
``hindsight``   refits those rows, fits arrivals without a counter, and smooths stamps that err both ways
``pooled``      the fit with hindsight for a device that tells its own time, over all its runs
``curve``       its smooth curve, whose equations ``banded`` solves
``losses``      finds where the fit must start again

``stored``      takes the streams of an XDF file through all that follows; start here for reading
``offsets``     applies the clock offsets that LSL measured for another program's stream
``own``         refits one of our streams from its companion
``beats``       times a strap's beats from the sum of their intervals
``regular``     chooses the treatment for another program's regular stream
``overtaking``  sorts samples that came out of order
``strays``      finds single wild stamps
``steps``       finds and undoes steps of the sender's clock
``followers``   moves the markers that the same clock stamped
``packets``     finds the packets, their rate, and how many were lost
``checks``      judges a fit by the delays that it leaves
``file_order``  places streams in Unix time among the others
``faults``      words what was found
``spans``       tells streams that share a clock from those that do not

Nothing here reads a clock or a file: times come in as arguments.
"""

from engagekit.sync.clock.hindsight import dejitter, in_order, refit, times_from_arrivals
from engagekit.sync.clock.live import TIMING_CHANNELS, TIMING_TYPE, LiveClock
from engagekit.sync.clock.pooled import fit_times

__all__ = [
    "TIMING_CHANNELS",
    "TIMING_TYPE",
    "LiveClock",
    "dejitter",
    "fit_times",
    "in_order",
    "refit",
    "times_from_arrivals",
]
