"""The one runner of many independent tasks, which resumes after an interruption.

It names each task, skips those that are finished, stores results and reports progress. ``executors`` has
the ways to execute them: here, in a pool of processes, on a Dask cluster, or safe from a native crash.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import joblib
import numpy as np

from engagekit.analysis.executors import (
    Cluster,
    Failure,
    Finished,
    Tasks,
    connected,
    here_or_in_a_pool,
    isolated,
)
from engagekit.analysis.fingerprint import code_digest
from engagekit.core.folder import FITS, cache_folder, parts_folder
from engagekit.core.outputs import rewritten
from engagekit.core.progress import Progress, no_progress
from engagekit.core.provenance.tracing import origins_of
from engagekit.core.scratch import resumable_folder

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Runner:
    """A key names one result for as long as ``folder`` lasts and the code stays the same."""

    folder: Path
    jobs: int
    progress: Progress
    code: str
    cluster: Cluster | None = None

    def run(
        self,
        function: Callable[..., Value],
        tasks: Tasks[Key],
        what: str,
        *,
        parallel: bool = True,
    ) -> dict[Key, Value]:
        """``function(*arguments)`` for each task.

        Without ``parallel``, tasks run one at a time unless the user asked for more.
        """

        def execute(waiting: Tasks[Key], _: object) -> Finished[Key, object]:
            if self.cluster:
                return self.cluster.compute(function, waiting)
            return here_or_in_a_pool(function, waiting, self.jobs or (0 if parallel else 1))

        files, _ = self._finish(tasks, what, execute, joblib.dump, "")
        return {key: joblib.load(path) for key, path in files.items()}

    def run_isolated(
        self,
        function: Callable[..., Mapping[str, Any]],
        tasks: Tasks[Key],
        what: str,
        initializer: Callable[[], None],
    ) -> tuple[dict[Key, Path], dict[Key, Failure]]:
        """For native code that returns arrays by name, more than memory would hold.

        Returns the ``.npz`` file of each task that worked, and the failure of each that did not.
        """

        def execute(waiting: Tasks[Key], report: Callable[[], None]) -> Finished[Key, object]:
            return isolated(function, waiting, self.jobs, initializer, report)

        return self._finish(tasks, what, execute, lambda arrays, file: np.savez(file, **arrays), ".npz")

    def _finish(
        self,
        tasks: Tasks[Key],
        what: str,
        execute: Callable[[Tasks[Key], Callable[[], None]], Finished[Key, object]],
        save: Callable[[Any, BinaryIO], object],
        ending: str,
    ) -> tuple[dict[Key, Path], dict[Key, Failure]]:
        files = {key: self.folder / f"{joblib.hash(repr((self.code, key)))}{ending}" for key in tasks}
        waiting = {key: arguments for key, arguments in tasks.items() if not files[key].exists()}
        failures: dict[Key, Failure] = {}
        done = len(tasks) - len(waiting)

        def report() -> None:
            self.progress(done, len(tasks), what)

        report()
        finished = execute(waiting, report)
        with closing(finished):  # which ends its processes at once if the work is stopped
            for key, result in finished:
                if isinstance(result, Failure):
                    failures[key] = result
                else:
                    with rewritten(files[key]) as unfinished, unfinished.open("wb") as file:
                        save(result, file)
                done += 1
                report()
        return {key: path for key, path in files.items() if key not in failures}, failures


@contextmanager
def resumable(
    job: object,
    *,
    plug_ins: Iterable[str] = (),
    shared: Sequence[object] = (),
    jobs: int = 0,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Iterator[Runner]:
    """A runner that keeps finished tasks in the cache until the block ends well.

    ``job`` is everything that the results depend on, data included, and ``plug_ins`` are the modules of any
    code that is not ours. With ``jobs`` 0, tasks move to a pool of processes once they prove slow enough to
    be worth it. ``shared`` are large arguments of many tasks, which a cluster is then sent only once.
    """
    with (
        connected(scheduler, shared) if scheduler else nullcontext() as cluster,
        resumable_folder(cache_folder(FITS) / joblib.hash(job), cache_folder(FITS)) as folder,
    ):
        yield Runner(folder, jobs, progress, code_digest(plug_ins), cluster)


@contextmanager
def resumable_beside(out: Path, sources: Iterable[Path], jobs: int, progress: Progress) -> Iterator[Runner]:
    """A runner that keeps finished tasks beside the output that they are for, until the block ends well."""
    with resumable_folder(parts_folder(out), out, origins_of(out.resolve(), sources)) as folder:
        yield Runner(folder, jobs, progress, code_digest())
