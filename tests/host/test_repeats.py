"""A repeated launch takes a short way, which must give what the long way gives."""

from host.running import TOTAL, run


def test_a_repeat_follows_its_constants_its_data_their_doubt_and_a_free():
    done = run("cases/repeats.cu", status=1)
    trips = [count for count in (1, 1, 2, 50_000, 2) for _ in range(4)]
    expected = 0
    for number, count in enumerate(trips):
        for _ in range(count):
            expected = (expected * 3 + (1 if number < 4 else 5)) % 2**32
    assert done.stdout == f"{expected}\n"

    launches = done.result["launches"]
    totals = [launch["metrics"][TOTAL] for launch in launches[:20]]
    each_trip = totals[8] - totals[0]
    assert each_trip > 0 and totals == [totals[0] + (count - 1) * each_trip for count in trips]
    labels = [launch["certainty"] for launch in launches]
    assert labels == ["exact"] * 21 + ["schedule-dependent"] * 4 + ["exact"] * 4
    assert [fault["launch"] for fault in done.result["faults"]] == [29]


def test_queued_launches_give_what_launches_one_by_one_give():
    queued, apart = run("cases/queued.cu"), run("cases/queued.cu", "--", "apart")
    assert queued.stdout == apart.stdout and queued.stdout.endswith("cudaErrorInvalidResourceHandle\n")
    launches = apart.result["launches"]
    assert queued.result["launches"][: len(launches)] == launches
    doubted = [number for number, launch in enumerate(launches) if launch["certainty"] != "exact"]
    assert doubted == [133, *(136 + round for round in range(15, 30) if round % 3)]
    assert queued.result["launched"] == len(launches) + 3000, "although it ended without waiting for those"
