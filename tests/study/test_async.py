"""A function may be `async def`."""

import asyncio

import pytest

import paretoopt as po
from support.items import FRONT, UNIT, table_of

TABLE = table_of(items=40)
SETTINGS = {"noise": UNIT, "items": 40, "seed": 0}


async def evaluate(k, item):
    await asyncio.sleep(0)
    return TABLE[k, item]


class Client:
    async def __call__(self, k, item):
        return await evaluate(k, item)


@pytest.mark.parametrize("function", [evaluate, lambda k, item: evaluate(k, item), Client()])
def test_it_gives_the_same_run_also_inside_a_running_loop(function):
    async def as_in_a_notebook():
        return po.identify(function, 4, 2, **SETTINGS)

    plain = po.identify(lambda k, item: TABLE[k, item], 4, 2, **SETTINGS)
    assert asyncio.run(as_in_a_notebook()).counts.tolist() == plain.counts.tolist()


def test_calls_overlap_and_all_runs_share_one_loop():
    loops, started, all_in = set(), [], asyncio.Event()

    async def together(k, item):
        loops.add(asyncio.get_running_loop())
        started.append(k)
        if len(started) == 5:
            all_in.set()
        await asyncio.wait_for(all_in.wait(), 60)
        return TABLE[k, item]

    for _ in range(2):
        assert po.identify(together, 4, 2, workers=5, **SETTINGS).answer == FRONT
    assert len(loops) == 1


@pytest.mark.parametrize("error", [KeyError, SystemExit, asyncio.CancelledError])
def test_its_error_ends_the_run_and_not_the_loop(error):
    async def failing(k, item):
        raise error

    with pytest.raises(error):
        po.identify(failing, 4, 2, **SETTINGS)
    assert po.identify(evaluate, 4, 2, max_samples=3, **SETTINGS).samples == 3


def test_a_failure_takes_the_values_of_failed():
    async def flaky(k, item):
        return TABLE[k, item] if item % 8 else 1 / 0

    assert po.identify(flaky, 4, 2, failed=[0, 0], **SETTINGS).failures.sum() > 0
