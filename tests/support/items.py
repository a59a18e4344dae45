"""Tables of outcomes on shared items, and a driver that delays them."""

import numpy as np

import paretoopt as po

UNIT = po.Bounded(0, 1)
MEANS = np.array([[0.7, 0.3], [0.3, 0.7], [0.55, 0.2], [0.2, 0.25]])
FRONT = (0, 1)


def table_of(means=MEANS, items=300, shared=0.1, own=0.03, seed=0):
    """K×N×d outcomes, in which each item moves all the arms alike."""
    rng, (arms, objectives) = np.random.default_rng(seed), np.shape(means)
    effects = rng.uniform(-shared, shared, (items, objectives))
    return np.asarray(means)[:, None] + effects + rng.uniform(-own, own, (arms, items, objectives))


def study_of(table, **settings):
    settings = {"noise": UNIT, "items": table.shape[1], "seed": 0} | settings
    return po.Study(len(table), table.shape[2], **settings)


def drive(study, table, in_flight=1, limit=np.inf):
    """Keep so many asks in flight, of which those with the worst outcomes take longest. Returns all asks."""
    asked, flight = [], dict.fromkeys(study.pending, 0)
    while not study.done and len(asked) < limit:
        for pair in study.ask(in_flight - len(flight)) if len(flight) < in_flight else []:
            asked.append(pair)
            flight[pair] = len(asked) - 40 * table[pair][0]
        arm, item = min(flight, key=flight.get)
        del flight[arm, item]
        study.tell(arm, table[arm, item], item=item)
    return asked
