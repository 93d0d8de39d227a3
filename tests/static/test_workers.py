import os

import pytest

from warpcount.analysis.workers import spread
from warpcount.errors import InputError


@pytest.mark.parametrize("count", [2, 129, 1000])
def test_every_job_is_answered_once(count):
    assert sorted(spread(lambda job: job * job, range(count), int, 3)) == [(job, job * job) for job in range(count)]


def test_the_jobs_of_a_worker_that_dies_are_done_again():
    parent = os.getpid()
    answers = spread(lambda job: job if os.getpid() == parent else os._exit(1), range(500), int, 3)
    assert sorted(answers) == [(job, job) for job in range(500)]


def test_the_first_error_reaches_the_caller():
    def work(job):
        if job % 100 == 50:
            raise InputError(f"job {job} is damaged")
        return job

    with pytest.raises(InputError, match="job 50 is"):
        list(spread(work, range(1000), int, 3))
