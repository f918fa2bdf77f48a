"""Workers' leases, and putting right what dead workers and lost messages leave behind."""

import socket
from collections import Counter
from collections.abc import Sequence

import psutil
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from papilla.schema.base import clock, upsert
from papilla.schema.jobs import PENDING, QUEUED, RUNNING, Job, Unit, Worker

LOST_AFTER_SECONDS = 3  # how long a unit may stay queued while processes idle


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def renew(
    session: Session, worker_id: str, pid: int, queues: Sequence[str], slots: int, seconds: float
) -> None:
    lease = {"slots": slots, "expires": clock() + seconds}
    new = upsert(session, Worker).values(
        id=worker_id, host=socket.gethostname(), pid=pid, queues=list(queues), **lease
    )
    session.execute(new.on_conflict_do_update(index_elements=[Worker.id], set_=lease))


def live_workers(session: Session) -> list[Worker]:
    return _live_and_dead(session)[0]


def _live_and_dead(session: Session) -> tuple[list[Worker], list[Worker]]:
    # SQLite's workers are all on this machine, so their death shows before their leases end.
    nearby = session.get_bind().dialect.name == "sqlite"
    live: list[Worker] = []
    dead: list[Worker] = []
    for worker, leased in session.execute(select(Worker, Worker.expires > clock())):
        (live if leased and (not nearby or is_alive(worker.pid)) else dead).append(worker)
    return live, dead


def slots_by_queue(session: Session) -> dict[str, int]:
    """How many processes take from each queue that any do."""
    slots: Counter[str] = Counter()
    for worker in live_workers(session):
        slots.update(dict.fromkeys(worker.queues, worker.slots))
    return dict(+slots)


def dismiss(session: Session, *which: ColumnElement[bool]) -> None:
    """End workers' leases, and give their units back. That is not the units' failure."""
    session.execute(delete(Worker).where(*which))
    orphaned = Unit.worker_id.not_in(select(Worker.id))
    _give_back(session, Unit.state == RUNNING, orphaned)


def reconcile(session: Session, queues: Sequence[str]) -> None:
    """Dismiss dead workers, and give back queued units whose messages must have been lost."""
    live, dead = _live_and_dead(session)
    dismiss(session, Worker.id.in_([worker.id for worker in dead]))
    running = select(Unit.worker_id, func.count()).filter_by(state=RUNNING).group_by(Unit.worker_id)
    busy = dict(session.execute(running).all())
    idle = {queue for w in live if busy.get(w.id, 0) < w.slots for queue in w.queues}
    _give_back(
        session,
        Unit.state == QUEUED,
        Unit.queue.in_(idle.intersection(queues)),
        Unit.since < clock() - LOST_AFTER_SECONDS,
        Unit.job_id.in_(select(Job.id).filter_by(state=RUNNING)),
    )


def _give_back(session: Session, *which: ColumnElement[bool]) -> None:
    # A locked unit is being committed or claimed this moment, so it is not lost.
    lost = select(Unit.id).where(*which).with_for_update(skip_locked=True)
    session.connection().execute(update(Unit).where(Unit.id.in_(lost)).values(state=PENDING))
