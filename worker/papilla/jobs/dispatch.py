"""Choosing which pending units to queue. Queues stay short, so that no job waits behind another."""

import random
from collections import Counter

from sqlalchemy import bindparam, exists, func, select, update
from sqlalchemy.orm import Session

from papilla.schema.base import clock
from papilla.schema.jobs import PENDING, QUEUED, RUNNING, Job, Unit

IN_FLIGHT_PER_SLOT = 2  # one running and one at hand: a process never idles for its next message

_IN_QUEUE = (Unit.queue == bindparam("in_queue"), Unit.job_id == Job.id)
_DEMAND = select(
    Job.id,
    Job.urgent,
    select(func.count()).where(Unit.state.in_((QUEUED, RUNNING)), *_IN_QUEUE).scalar_subquery(),
    exists().where(Unit.state == PENDING, *_IN_QUEUE),
).where(Job.state == RUNNING)
_NEXT = (
    select(Unit.id)
    .filter_by(state=PENDING, queue=bindparam("in_queue"), job_id=bindparam("of_job"))
    .order_by(Unit.rank, Unit.id)
    .limit(bindparam("count"))
    .with_for_update(skip_locked=True)
)
_ENQUEUE = (
    update(Unit).where(Unit.id.in_(_NEXT)).values(state=QUEUED, since=clock()).returning(Unit.id)
)


def enqueue(session: Session, queue: str, slots: int) -> list[tuple[str, int]]:
    """Mark units as queued, and return the messages to send once that is committed.

    Each free place goes to the job with the fewest units in flight. Urgent jobs have as many
    places again to themselves.
    """
    connection = session.connection()
    demand = connection.execute(_DEMAND, {"in_queue": queue}).all()
    shares: Counter[int] = Counter()
    for lane in (True, False):
        rivals = [row for row in demand if row.urgent or not lane]
        room = IN_FLIGHT_PER_SLOT * slots - sum(row[2] for row in rivals) - shares.total()
        flying = {job: busy for job, urgent, busy, pending in rivals if pending and urgent == lane}
        for _ in range(room if flying else 0):
            shares[min(flying, key=lambda job: (flying[job] + shares[job], random.random()))] += 1
    return [
        (queue, unit_id)
        for job, count in shares.items()
        for unit_id in connection.scalars(
            _ENQUEUE, {"in_queue": queue, "of_job": job, "count": count}
        )
    ]
