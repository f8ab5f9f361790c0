import math
import os
import sys

import psutil
import pytest

from acquisition import executor
from acquisition.errors import UserError
from acquisition.executor import finished, open_executor
from tests.support import free_port, wait_until


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_task_that_fails_stops_no_other(jobs):
    with open_executor(jobs) as workers:
        futures = dict(finished(workers, math.sqrt, [4, -1, 9]))
    assert (futures[4].result(), futures[9].result()) == (2, 3)
    assert isinstance(futures[-1].exception(), ValueError)


def test_a_task_that_kills_its_worker_stops_no_other():
    with open_executor(2) as workers:
        fatal = workers.submit(os._exit, 1)
        roots = list(workers.map(math.sqrt, [4, 9, 16]))
    assert roots == [2, 3, 4]
    with pytest.raises(UserError, match="worker process died"):
        fatal.result()


@pytest.mark.parametrize("ending", ["raise KeyboardInterrupt", "os._exit(1)"])
def test_workers_end_with_their_parent_even_in_a_long_task(ending, tmp_path):
    script = f"""
import os, time
from acquisition.executor import open_executor
with open_executor(2) as workers:
    print(workers.submit(os.getpid).result(), flush=True)
    workers.submit(time.sleep, 3600)
    {ending}
"""
    with (tmp_path / "pid").open("w") as stdout, (tmp_path / "errors").open("w") as stderr:
        psutil.Popen([sys.executable, "-c", script], stdout=stdout, stderr=stderr).wait(120)
    pid = int((tmp_path / "pid").read_text())

    def has_ended():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(executor, "CONNECT_TIMEOUT_S", 0.1)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(UserError, match=address), open_executor(scheduler=address):
        pass
