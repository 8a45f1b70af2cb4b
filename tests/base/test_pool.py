"""Which task is to blame when a worker ends."""

import os
import signal
import time

import psutil
import pytest

from focused.base.pool import AbandonedError, Pool
from tests.running import wait_until


def sign(folder):
    """Leave this process's id in the folder, and return it once there is a file named go."""
    (folder / f"{os.getpid()}.pid").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)
    return os.getpid()


def crash(folder):
    (folder / f"{os.getpid()}.pid").touch()
    psutil.Process().kill()


def signers(folder):
    return {int(path.stem) for path in folder.glob("*.pid")}


@pytest.fixture
def pool():
    pool = Pool(tuple, 2)
    yield pool
    pool.close()


def test_a_task_outlives_the_killing_of_every_worker_one_after_another(pool, tmp_path_factory):
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    both = [pool.submit_unbounded(sign, first) for _ in range(2)]
    wait_until(lambda: len(signers(first)) == 2)
    (first / "go").touch()
    workers = {future.result() for future in both}

    future = pool.submit_unbounded(sign, second)
    wait_until(lambda: signers(second))
    (busy,) = signers(second)
    (idle,) = workers - {busy}
    os.kill(busy, signal.SIGKILL)
    wait_until(lambda: len(signers(second)) == 2)
    os.kill(idle, signal.SIGKILL)
    (second / "go").touch()
    assert future.result() not in workers


def test_a_task_that_crashes_two_workers_is_given_up_and_the_pool_goes_on(pool, tmp_path):
    with pytest.raises(AbandonedError, match="its reader crashed"):
        pool.submit(crash, tmp_path).result()
    assert len(signers(tmp_path)) == 2
    assert pool.submit(abs, -1).result() == 1


def test_closing_ends_a_task_that_waits_for_its_second_try(pool, tmp_path):
    future = pool.submit_unbounded(sign, tmp_path)
    wait_until(lambda: signers(tmp_path))
    (busy,) = signers(tmp_path)
    os.kill(busy, signal.SIGKILL)
    wait_until(lambda: not psutil.pid_exists(busy))
    pool.close()
    with pytest.raises(AbandonedError):
        future.result(30)
