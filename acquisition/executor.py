"""One way to run batch work: in this process, in local processes, or on a Dask cluster.

    with open_executor(jobs, scheduler) as executor:
        for task, future in finished(executor, function, tasks):
            use(task, future.result())

The function must be importable by name, and should read its own inputs.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from acquisition.errors import UserError
from acquisition.memory import tune_for_batch_work

CONNECT_TIMEOUT_S = 10.0
WORKER_TIMEOUT_S = 300.0  # a cluster that scales on demand may take minutes to start its first
_ATTEMPTS = 2  # at a task whose worker dies
_MAX_TASKS_IN_FLIGHT = 1000


def open_executor(
    jobs: int | None = None, scheduler: str | None = None
) -> AbstractContextManager[Executor]:
    """The Dask cluster at `scheduler`, or else `jobs` local processes with one thread each.

    `jobs` of None takes every core, and 1 starts no process. Work that is still running when the
    context is left by an exception is abandoned.
    """
    if scheduler is not None:
        return _cluster(scheduler)
    if jobs is not None and jobs < 1:
        raise UserError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    jobs = jobs or available_cores()
    return _this_process() if jobs == 1 else _LocalProcesses(jobs)


def finished[Task, T](
    executor: Executor, function: Callable[[Task], T], tasks: Iterable[Task]
) -> Iterator[tuple[Task, Future[T]]]:
    """Call `function` on each task, and yield each with its future as soon as that is done."""
    running: dict[Future[T], Task] = {}
    done: SimpleQueue[Future[T]] = SimpleQueue()

    def collect(n_left_running: int) -> Iterator[tuple[Task, Future[T]]]:
        while len(running) > n_left_running or not done.empty():
            try:
                future = done.get(timeout=0.2)  # on Windows, Ctrl-C does not end a wait
            except Empty:
                continue
            yield running.pop(future), future

    for task in tasks:
        future = executor.submit(function, task)
        running[future] = task
        future.add_done_callback(done.put)
        yield from collect(_MAX_TASKS_IN_FLIGHT)
    yield from collect(0)


def available_cores() -> int:
    return os.process_cpu_count() or 1


class _AtOnce(Executor):
    """Does the work inside `submit`, where Ctrl-C reaches it."""

    def submit[**P, T](self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def _this_process() -> Iterator[Executor]:
    with threadpool_limits(1):  # as in a worker, so that sums come out the same
        yield _AtOnce()


class _LocalProcesses(ThreadPoolExecutor):
    """Each thread minds a process of its own, so one that dies costs no other's task."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit[**P, T](self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._lifeline, self._held_end:
            if error_type is not None:
                self._held_end.close()
            self.shutdown(cancel_futures=error_type is not None)
            for pool in self._pools.values():
                pool.shutdown()

    def _run[T](self, work: Callable[[], T]) -> T:
        thread = threading.get_ident()
        for _ in range(_ATTEMPTS):
            if self._held_end.closed:
                break
            if thread not in self._pools:
                self._pools[thread] = ProcessPoolExecutor(
                    1, self._context, _start_worker, (self._lifeline,)
                )
            try:
                return self._pools[thread].submit(work).result()
            except BrokenProcessPool:
                self._pools.pop(thread).shutdown()
        raise UserError(
            "The worker process died each time it tried. If memory is short, give a smaller "
            '--jobs. A script needs its work under `if __name__ == "__main__":`.'
        )


def _start_worker(lifeline: Any) -> None:
    """Keep to one thread, and end when the parent lets go of the lifeline or is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_for_batch_work()
    sys.stdout = sys.stderr  # which leaves the parent's for its result
    for library in ("OMP", "OPENBLAS", "MKL"):  # for those that are not loaded yet
        os.environ[f"{library}_NUM_THREADS"] = "1"
    threadpool_limits(1)

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError('--scheduler needs Dask: pip install "ramanlive[dask]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {scheduler}. Give --scheduler the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
        except TimeoutError:
            raise UserError(
                f"The Dask scheduler at {scheduler} has no workers. "
                f"Start some with `dask worker {scheduler} --nthreads 1`."
            ) from None
        yield client.get_executor(pure=False)
