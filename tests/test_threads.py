import multiprocessing
import sys
import threading

import pytest

from knncore import KNNError
from knncore.threads import ordered_map, set_thread_count, thread_count


@pytest.fixture(autouse=True)
def two_threads():
    before = thread_count()
    set_thread_count(2)
    yield
    set_thread_count(before)


def test_results_come_in_order_from_at_most_the_pools_threads():
    found = list(ordered_map(lambda item: (item, threading.get_ident()), range(200)))
    assert [item for item, _ in found] == list(range(200))
    workers = {thread for _, thread in found}
    assert len(workers) <= 2
    assert threading.get_ident() not in workers


def test_a_single_item_runs_on_the_callers_thread():
    assert list(ordered_map(lambda _: threading.get_ident(), [0])) == [threading.get_ident()]


def test_a_long_job_queues_only_a_few_items_ahead_of_a_short_one():
    started = []
    long_job = ordered_map(started.append, range(1_000))
    next(long_job)
    assert list(ordered_map(abs, [-1, -2])) == [1, 2]
    assert len(started) <= 4


def test_abandoning_a_job_cancels_what_is_queued():
    started, release = [], threading.Event()

    def work(item):
        started.append(item)
        if item:
            release.wait(30)

    job = ordered_map(work, range(100))
    next(job)
    job.close()
    release.set()
    # Both threads meet here only once everything queued before has been dealt with.
    both = threading.Barrier(2)
    list(ordered_map(lambda _: both.wait(30), range(2)))
    assert set(started) <= {0, 1, 2}


def test_an_error_in_the_pool_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda item: 1 / item, [1, 0, 2]))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_the_pool_works_after_a_fork():
    both = threading.Barrier(2)
    list(ordered_map(lambda _: both.wait(30), range(2)))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(sum(ordered_map(abs, [-3, -4]))), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 7


@pytest.mark.parametrize("count", [0, -1, 1.5, True])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(KNNError, match="thread count"):
        set_thread_count(count)
    assert thread_count() == 2
