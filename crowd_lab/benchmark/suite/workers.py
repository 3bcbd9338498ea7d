"""Where pieces are computed: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any

from crowd_env.errors import InputError, require_extra
from crowd_lab.benchmark.suite.pieces import Outcome, Piece, compute

CONNECT_TIMEOUT = 15  # seconds to wait for a scheduler, and then for its first worker
MOST_ON_WINDOWS = 61  # processes, past which its pool cannot wait for them

Computed = Iterator[tuple[Piece, Outcome]]


def _follow_parent() -> None:
    """A process of the pool leaves Ctrl-C to its parent, and ends when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    parent: Any = multiprocessing.parent_process()

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _crashed(piece: Piece) -> Outcome:
    return {"status": "failed", "reason": f"The policy {piece.policy!r} crashed its process."}


def _here(version: int, jobs: int, pieces: Sequence[Piece]) -> Computed:
    """After a crash of a process, the pieces that may have caused it are tried alone."""
    if jobs == 1:
        yield from ((piece, compute(version, piece)) for piece in pieces)
        return
    waiting, suspects = list(pieces), 0
    jobs = min(jobs, MOST_ON_WINDOWS if sys.platform == "win32" else len(pieces))
    while waiting:
        context, size = multiprocessing.get_context("spawn"), 1 if suspects else jobs
        pool = ProcessPoolExecutor(size, context, _follow_parent)
        try:
            futures = {
                pool.submit(compute, version, piece): piece for piece in waiting[: suspects or None]
            }
            for future in as_completed(futures):
                if not isinstance(future.exception(), BrokenProcessPool):
                    waiting.remove(futures[future])
                    yield futures[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        if suspects and waiting and waiting[0] in futures.values():
            yield waiting[0], _crashed(waiting.pop(0))
        suspects = 0 if suspects else jobs


def _cluster_error(error: BaseException) -> InputError:
    return InputError(
        f"The cluster could not go on ({type(error).__name__}: {error}). Its workers need "
        "crowd-env too. The same command resumes the run."
    )


def _on_cluster(version: int, client: Any, pieces: Sequence[Piece]) -> Computed:
    import distributed

    futures = {client.submit(compute, version, piece, pure=False): piece for piece in pieces}
    for future in distributed.as_completed(futures, loop=client.loop):
        piece = futures.pop(future)
        try:
            yield piece, future.result()
        except distributed.KilledWorker:
            yield piece, _crashed(piece)
        except (distributed.client.FutureCancelledError, ImportError) as error:
            raise _cluster_error(error) from None


@contextmanager
def workers(
    version: int, jobs: int, scheduler: str | None, modules: Sequence[str]
) -> Iterator[Callable[[Sequence[Piece]], Computed]]:
    """The way to compute pieces. A cluster is sent these `modules` of the current folder."""
    if scheduler is None:
        yield partial(_here, version, jobs)
        return
    require_extra("cluster", "distributed")
    import distributed

    from crowd_lab.benchmark.suite.upload import UserModules

    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
            "and give its address as tcp://HOST:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=4 * CONNECT_TIMEOUT)
        except TimeoutError:
            raise InputError(f"{scheduler} has no worker. Run: dask worker {scheduler}") from None
        try:
            client.register_plugin(UserModules(modules))
        except ImportError as error:
            raise _cluster_error(error) from None
        yield partial(_on_cluster, version, client)
