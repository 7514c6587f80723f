"""The ways to execute a runner's tasks. Each gives (key, result) pairs as the tasks finish."""

import math
import time
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from engagekit.core.errors import EngagekitError, InputError, require_extra
from engagekit.core.jobs import choose_jobs, in_parallel, starting_workers

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Tasks: TypeAlias = Mapping[Key, tuple[Any, ...]]
"""The arguments of each task."""
Finished: TypeAlias = Generator[tuple[Key, Value], None, None]

_SCHEDULER_TIMEOUT_S = 15
_POOL_START_S = 5.0
"""Starting processes and importing the libraries in each costs a few seconds."""


@dataclass(frozen=True, slots=True)
class Failure:
    """In place of the result of a task that failed without ending the others."""

    reason: str | None
    """None if its process crashed."""


def here_or_in_a_pool(function: Callable[..., Value], tasks: Tasks[Key], jobs: int) -> Finished[Key, Value]:
    """With ``jobs`` 0, tasks run here until one shows that a pool of processes would pay."""
    tasks = dict(tasks)
    importing_s = _POOL_START_S  # the first task also pays for importing its libraries
    while tasks and jobs in (0, 1):
        key, start_s = next(iter(tasks)), time.perf_counter()
        yield key, function(*tasks.pop(key))
        took_s, importing_s = time.perf_counter() - start_s - importing_s, 0.0
        cores = choose_jobs(0, len(tasks))
        if jobs == 0 and _pool_pays(len(tasks), cores, took_s):
            jobs = cores
    if tasks:
        calls = (joblib.delayed(_keyed)(key, function, *arguments) for key, arguments in tasks.items())
        yield from in_parallel(calls, jobs, ordered=False)


def _pool_pays(tasks_left: int, cores: int, task_s: float) -> bool:
    """Each process holds its own libraries and training set, so a pool must save a third of the time."""
    tasks_saved = tasks_left - math.ceil(tasks_left / cores)
    return tasks_saved * task_s > _POOL_START_S and tasks_saved > (tasks_left + 1) / 3


def _keyed(key: Key, function: Callable[..., Value], *arguments: Any) -> tuple[Key, Value]:
    return key, function(*arguments)


@dataclass(frozen=True, slots=True)
class Cluster:
    """A Dask scheduler's workers. joblib's Dask backend will not do: it leaves a lone worker idle."""

    client: Any
    sent: Mapping[int, Any]
    """The workers' copy of each shared argument, by the ``id`` of ours."""

    def compute(self, function: Callable[..., Value], tasks: Tasks[Key]) -> Finished[Key, Value]:
        """``function(*arguments)`` for each task, as they finish."""
        from distributed import as_completed

        keys = {}
        for key, arguments in tasks.items():
            given = (self.sent.get(id(argument), argument) for argument in arguments)
            keys[self.client.submit(function, *given, pure=False)] = key
        for future in as_completed(list(keys)):  # type: ignore[no-untyped-call]
            yield keys[future], future.result()


@contextmanager
def connected(scheduler: str, shared: Sequence[object]) -> Iterator[Cluster]:
    """``shared`` are large arguments of many tasks, which are sent only once."""
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client: Any = Client(scheduler, timeout=_SCHEDULER_TIMEOUT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Check the address (tcp://HOST:PORT) and that "
            "`dask scheduler` is running there."
        ) from error
    with client:
        try:
            copies = client.scatter(list(shared), broadcast=True, hash=False, timeout=_SCHEDULER_TIMEOUT_S)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {scheduler} has no worker. Start one with `dask worker {scheduler}`."
            ) from error
        yield Cluster(client, dict(zip(map(id, shared), copies, strict=True)))


def isolated(
    function: Callable[..., Value],
    tasks: Tasks[Key],
    jobs: int,
    initializer: Callable[[], None],
    waiting_still: Callable[[], None],
) -> Finished[Key, Value | Failure]:
    """Each job has a child process of its own, so that a native crash costs only the task that caused it.

    ``waiting_still`` is called twice a second, and may raise to stop the work.
    """

    def pool_of_one() -> Any:
        return ProcessPoolExecutor(1, initializer=initializer)

    waiting = list(reversed(list(tasks)))
    idle = [pool_of_one() for _ in range(choose_jobs(jobs, len(waiting)) if waiting else 0)]
    running: dict[Future[Value], tuple[Key, Any]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                key, pool = waiting.pop(), idle.pop()
                with starting_workers():
                    running[pool.submit(function, *tasks[key])] = key, pool
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                key, pool = running.pop(future)
                idle.append(pool)
                result: Value | Failure
                try:
                    result = future.result()
                except EngagekitError as error:
                    result = Failure(str(error))
                except BrokenExecutor:
                    result = Failure(None)
                    idle.pop().shutdown()
                    idle.append(pool_of_one())
                yield key, result
            waiting_still()
    finally:
        for pool in (*idle, *(pool for _, pool in running.values())):
            pool.shutdown(kill_workers=True)
