"""Runs tasks on this machine's cores, or on a Dask cluster, through joblib."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from seglab import extras
from seglab.console import progress
from seglab.errors import BadInput, Failure

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
# Results wait in memory until they are taken, so only so many tasks are handed out at once.
TASKS_A_WORKER = 4


def check_scheduler(scheduler: str | None) -> None:
    if scheduler and os.geteuid() == 0:
        raise BadInput(
            "scheduler= is refused for root, because Dask runs whatever a cluster sends back; "
            "use it without sudo, as in `seglab flows`, and give the lab the result"
        )


def map_tasks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    threads: bool = False,
    description: str | None = None,
) -> Iterator[Result]:
    """Each item's result, in order. `threads` suits a function that frees the GIL; a `description` shows progress."""
    with progress(description, len(items)) if description else nullcontext(lambda done: None) as show:
        is_serial = not scheduler and (jobs == 1 or len(items) < 2)
        results = map(function, items) if is_serial else _shared_out(function, items, jobs, scheduler, threads)
        for done, result in enumerate(results, 1):
            show(done)
            yield result


def _shared_out(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, scheduler: str | None, threads: bool
) -> Iterator[Result]:
    import joblib

    with _cluster(scheduler) if scheduler else nullcontext("threading" if threads else "loky") as backend:
        count = -1 if scheduler else min(jobs or joblib.cpu_count(), len(items))
        with joblib.Parallel(count, backend=backend, batch_size=1) as parallel:
            window = TASKS_A_WORKER * (count if isinstance(backend, str) else backend.effective_n_jobs(count))
            for first in range(0, len(items), window):
                yield from parallel(map(joblib.delayed(function), items[first : first + window]))


@contextmanager
def _cluster(scheduler: str) -> Iterator[Any]:
    """A joblib back end for the Dask cluster at this address."""
    check_scheduler(scheduler)
    extras.require("cluster")
    import joblib
    from distributed import Client, KilledWorker
    from distributed import TimeoutError as NoWorkers  # not the built-in one before Python 3.11

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except ValueError as error:
        raise BadInput(f"scheduler must be an address such as tcp://HOST:8786, not {scheduler!r}") from error
    except TypeError as error:
        raise BadInput(f"{scheduler} needs certificates in Dask's configuration") from error
    except OSError as error:
        raise Failure(f"no Dask scheduler answers at {scheduler}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except NoWorkers as error:
            raise Failure(f"the Dask cluster at {scheduler} has no workers") from error
        # Taken out of the configuration at once, so that other uses of joblib stay on this machine.
        with joblib.parallel_config("dask", client=client) as configuration:
            backend = configuration["backend"]
        try:
            yield backend
        except KilledWorker as error:
            raise Failure(f"workers at {scheduler} keep dying; see their logs and memory limits") from error
