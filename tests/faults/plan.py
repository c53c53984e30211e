"""What a campaign asks for and breaks, wave by wave. The seed decides all of it."""

import random
from dataclasses import dataclass

from tests.faults.injections import SUBJECTS
from tests.faults.workload import PAST_THE_CAP, Order, PullOrder

_JOBS_A_WAVE = 6
# Every campaign has each of these; a long one then draws from them, by these weights.
_ORDERS = {
    Order(): 10,
    Order(lines=PAST_THE_CAP, followed=True): 4,
    Order("matrix", followed=True): 2,
    Order(exit=1): 1,
    Order(held=True, cancelled=True): 1,
    Order("matrix", cancelled=True): 1,
    PullOrder(delivered_twice=True): 1,
    PullOrder(pushes=2): 1,
}


@dataclass(frozen=True)
class Wave:
    """The faults strike while the orders are submitted and run."""

    orders: list
    faults: list
    aimed: bool


def waves(seed, jobs):
    """First each fault by itself, aimed at a held job; then up to three at once, until `jobs`."""
    dice = random.Random(seed)
    kinds, orders = (dice.sample(list(each), len(each)) for each in (SUBJECTS, _ORDERS))
    planned = [Wave([order], [kind], aimed=True) for order, kind in zip(orders, kinds, strict=True)]
    left = jobs - sum(order.jobs for order in orders) - len(kinds)
    while left > 0:
        orders = []
        while sum(order.jobs for order in orders) < min(left, _JOBS_A_WAVE):
            orders += dice.choices(list(_ORDERS), _ORDERS.values())
        left -= sum(order.jobs for order in orders)
        one_a_subject = {SUBJECTS[kind]: kind for kind in dice.sample(kinds, dice.randint(1, 3))}
        planned.append(Wave(orders, list(one_a_subject.values()), aimed=False))
    return planned
