"""Curves along each stimulus, its hardest moments, and the conditions compared.

``measuring`` boils each session down to its ``tracks``, by its ``stretches`` and ``sensing``. ``timelines``,
``baselines`` and ``pooling`` make the group's curves of those, and ``moments`` and ``comparing`` test them.
``listing`` says what a stretch may be called, by the answers' ``directions``.
``findings`` puts it together as the ``values`` that the app, the report and ``tidy`` show.
"""

from dataclasses import replace

from engagekit.analysis.curves.values import Findings
from engagekit.core.progress import Progress, no_progress
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.inputs import Paths, find_sessions, given_paths


def study_findings(
    inputs: Paths,
    *,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Findings:
    """The curves along each stimulus, its hardest moments, and the conditions compared by people.

    The result has ``timelines``, ``curves``, ``moments``, ``other_moments`` and ``contrasts``. Its ``absent``
    says why a measure has no curve, its ``notes`` who was left out, and its ``failures`` what was not read.

    Args:
        inputs: A study, or some of its participants' folders.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        jobs: How many processes read the sessions; 0 chooses.
        progress: Called with ``(done, total, what)``.
    """
    from engagekit.analysis.curves.findings import findings_in  # loads pandas and SciPy

    found = find_sessions(given_paths(inputs), Corrections.given(signal, shift))
    findings = findings_in(found, jobs, progress)
    return replace(findings, failures=(*found.failures, *findings.failures))
