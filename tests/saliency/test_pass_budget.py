import heapq

import pytest

from streamer.saliency.pass_budget import LONGEST_WAIT_MS, NETWORK_SHARE, PassBudget


@pytest.mark.parametrize("streams", [1, 3, 20])
def test_any_number_of_streams_share_the_same_time_evenly(streams):
    budget = PassBudget(cores=2)
    turns = [(0, stream) for stream in range(streams)]
    passes = [0] * streams
    now_ms = 0
    while now_ms < 600_000:
        turn_ms, stream = heapq.heappop(turns)
        begun_ms = max(now_ms, turn_ms)
        now_ms = begun_ms + 50
        heapq.heappush(turns, (budget.charge(begun_ms, now_ms), stream))
        passes[stream] += 1
    assert 50 * sum(passes) / (2 * now_ms) == pytest.approx(NETWORK_SHARE, rel=0.02)
    assert max(passes) - min(passes) <= 1


def test_idle_time_is_not_saved_up_and_a_burst_is_not_paid_for_without_end():
    budget = PassBudget(cores=2)
    assert budget.charge(100_000, 100_050) > 100_100
    turns_ms = [budget.charge(200_000, 200_500) for _ in range(100)]
    assert turns_ms[-1] == 200_500 + LONGEST_WAIT_MS
