"""Rates by a clock that the test moves, and turns."""

import asyncio

import pytest

from crumbs_ingest.receiver.bodies import Refusal
from crumbs_ingest.receiver.quotas import Limits, Quota, Turns


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def wait_of(quota):
    with pytest.raises(Refusal) as refused:
        quota.admit()
    assert refused.value.status == 429
    return refused.value.retry_after


def test_a_minutes_requests_may_come_at_once_and_refused_ones_cost_nothing():
    quota = Quota(Limits(requests_per_minute=6), clock := Clock())
    for _ in range(2):
        for _ in range(6):
            quota.admit()
        assert [wait_of(quota) for _ in range(3)] == [10, 10, 10]
        clock.now += 10
        quota.admit()
        clock.now += 3600  # a long pause earns no more than a minute does


def test_a_body_over_the_rate_is_taken_and_then_paid_off():
    quota = Quota(Limits(bytes_per_minute=600), clock := Clock())
    quota.admit()
    quota.charge(1200)
    clock.now += wait_of(quota) - 1
    assert (clock.now, wait_of(quota)) == (60, 1)
    clock.now += 1
    quota.admit()


def test_a_request_has_a_turn_only_while_it_works():
    async def scenario():
        turns, working = Turns(1), []
        arrived, done = ({name: asyncio.Event() for name in "abc"} for _ in range(2))

        async def request(name):
            async def receive():
                await arrived[name].wait()
                return {"type": "http.request"}

            async def app(scope, receive, send):
                await receive()
                working.append(name)
                await done[name].wait()
                await send({"type": "http.response.start"})

            await turns.run(app, {"method": "POST"}, receive, lambda message: asyncio.Event().wait())

        async def after(event):
            event.set()
            for _ in range(10):
                await asyncio.sleep(0)
            return "".join(working)

        tasks = [asyncio.create_task(request(name)) for name in "abc"]
        assert await after(arrived["b"]) == "b"  # a's body is still on its way
        assert await after(arrived["c"]) == "b"
        assert await after(done["b"]) == "bc"  # although nobody reads b's reply
        tasks[2].cancel()
        assert await after(arrived["a"]) == "bca"

    asyncio.run(scenario())
