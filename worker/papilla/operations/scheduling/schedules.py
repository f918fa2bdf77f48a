"""Schedules: saving them, showing them, and firing those that are due."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from papilla.jobs.ledger import add_job
from papilla.jobs.work import Work
from papilla.operations.modelling.training import Request
from papilla.operations.site import Site
from papilla.schema.base import Json, utc_now
from papilla.schema.database import lock
from papilla.schema.datasets import get_dataset
from papilla.schema.errors import Refusal
from papilla.schema.jobs import RUNNING, Job
from papilla.schema.names import check_name
from papilla.schema.schedules import Schedule, ScheduleRun, get_schedule

RETRAINING = "retraining"
SCHEDULES_LOCK = "schedules"


@dataclass(frozen=True)
class Terms:
    """When a schedule runs, and what its challengers must show."""

    cron: str = "0 2 * * sun"
    timezone: str = "UTC"
    holdout_share: float = 0.2
    promote: bool = False
    margin: float = 0.0
    min_positives: int = 10
    paused: bool = False

    def __post_init__(self) -> None:
        if self.timezone not in available_timezones():
            raise Refusal(f"There is no time zone {self.timezone!r}. Give one such as Europe/Oslo.")
        if not 0.05 <= self.holdout_share <= 0.5:
            raise Refusal("The holdout's share must be from 0.05 to 0.5.")
        if not -0.1 <= self.margin <= 0.5:
            raise Refusal("The margin, a difference in AUC, must be from -0.1 to 0.5.")
        if not 2 <= self.min_positives <= 10**6:
            raise Refusal("The challenger test needs at least 2 positives, and at most a million.")
        next_time(self.cron, self.timezone, utc_now())


def next_time(cron: str, timezone: str, after: datetime) -> datetime:
    """Across a change of clocks, a run at a fixed time is neither skipped nor repeated."""
    try:
        if len(cron.split()) != 5:
            raise CronSimError("Five fields are needed")
        times = CronSim(cron, after.astimezone(ZoneInfo(timezone)))
        # In the hour that comes twice, the first that it offers may have passed an hour ago.
        return next(time for time in times if time.timestamp() > after.timestamp())
    except (CronSimError, StopIteration) as error:
        cause = str(error) or "It never comes"
        raise Refusal(f"{cron!r} is not a cron time, such as '0 2 * * sun'. {cause}.") from None


def add_schedule(
    session: Session, name: str, request: Request, terms: Terms, author: str
) -> Schedule:
    check_name(name, "schedule")
    lock(session, SCHEDULES_LOCK)
    if session.scalar(select(Schedule.id).filter_by(name=name)):
        raise Refusal(f"A schedule named {name!r} exists. Edit it, or choose another name.")
    schedule = Schedule(name=name, author=author)
    _apply(session, schedule, request, terms)
    session.add(schedule)
    session.flush()
    return schedule


def edit_schedule(session: Session, name: str, changes: Json) -> Schedule:
    """`changes` has fields of `Terms` and of `Request`. The holdout lasts, so the finding stays."""
    lock(session, SCHEDULES_LOCK)
    schedule = get_schedule(session, name)
    terms = asdict(terms_of(schedule))
    request = schedule.request | _displaced_by(changes)
    request |= {key: changes[key] for key in changes.keys() - terms}
    if request["finding"] != schedule.request["finding"]:
        raise Refusal("A schedule keeps its finding. Add another schedule.")
    terms |= {key: changes[key] for key in changes.keys() & terms}
    _apply(session, schedule, Request(**request), Terms(**terms))
    return schedule


def _displaced_by(changes: Json) -> Json:
    """The earlier choices that cannot stand beside the new ones."""
    targets = ("target_sensitivity", "target_specificity")
    displaced = dict.fromkeys(targets if any(map(changes.get, targets)) else ())
    return displaced | ({"encoder": None} if changes.get("features") == "paper" else {})


def remove_schedule(session: Session, name: str) -> None:
    """Its models and promotions stay; its runs and holdout go."""
    lock(session, SCHEDULES_LOCK)
    schedule = get_schedule(session, name)
    if job_id := _running_job(session, schedule):
        raise Refusal(f"The schedule is running as job {job_id}. Cancel that first, or await it.")
    session.execute(delete(Schedule).filter_by(id=schedule.id))


def terms_of(schedule: Schedule) -> Terms:
    stored = {f.name: getattr(schedule, f.name) for f in fields(Terms) if f.name != "paused"}
    return Terms(paused=schedule.next_at is None, **stored)


def _apply(session: Session, schedule: Schedule, request: Request, terms: Terms) -> None:
    if request.test_datasets or request.test_where:
        raise Refusal("A schedule tests on its own holdout, and takes no other test set.")
    if not [get_dataset(session, dataset) for dataset in request.datasets]:
        raise Refusal("A schedule needs at least one dataset.")
    if terms.paused:
        schedule.next_at = None
    elif not schedule.next_at or (schedule.cron, schedule.timezone) != (terms.cron, terms.timezone):
        schedule.next_at = next_time(terms.cron, terms.timezone, utc_now())
    schedule.request = asdict(request) | {"encoder": request.recipe.encoder}
    for name, value in asdict(terms).items():
        if name != "paused":
            setattr(schedule, name, value)


def fire_due(site: Site, now: datetime | None = None) -> list[int]:
    """Start each schedule that is due, once however many times it was missed. Returns the jobs.

    One that is still running stays due, and starts when that run has ended.
    """
    now = now or utc_now()
    due = select(Schedule).where(Schedule.next_at <= now)
    with site.database.read() as session:
        if not session.scalar(due.limit(1)):
            return []
    jobs = []
    with site.database.write() as session:
        lock(session, SCHEDULES_LOCK)
        for schedule in session.scalars(due).all():
            if not _running_job(session, schedule):
                jobs.append(_start(session, schedule, f"schedule {schedule.name}"))
                schedule.next_at = next_time(schedule.cron, schedule.timezone, now)
    return jobs


def run_now(session: Session, name: str, author: str) -> int:
    """The job of a new run, or of the one that is under way."""
    lock(session, SCHEDULES_LOCK)
    schedule = get_schedule(session, name)
    return _running_job(session, schedule) or _start(session, schedule, author)


def _running_job(session: Session, schedule: Schedule) -> int | None:
    running = select(Job.id).join(ScheduleRun).where(Job.state == RUNNING)
    return session.scalar(running.where(ScheduleRun.schedule_id == schedule.id))


def _start(session: Session, schedule: Schedule, author: str) -> int:
    session.add(run := ScheduleRun(schedule=schedule))
    session.flush()
    work = Work("start_retraining", {"run_id": run.id}, RETRAINING)
    run.job_id = add_job(session, RETRAINING, f"Retrain on schedule {schedule.name}", work, author)
    return run.job_id


def list_schedules(session: Session) -> list[Json]:
    schedules = session.scalars(select(Schedule).order_by(Schedule.name))
    return [describe_schedule(session, schedule, most_runs=1) for schedule in schedules]


def describe_schedule(session: Session, schedule: Schedule, most_runs: int = 50) -> Json:
    """With its latest runs, newest first."""
    runs = select(ScheduleRun).filter_by(schedule_id=schedule.id).order_by(ScheduleRun.id.desc())
    local = schedule.next_at and schedule.next_at.astimezone(ZoneInfo(schedule.timezone))
    return {
        "schedule": schedule.name,
        **asdict(terms_of(schedule)),
        "training": schedule.request,
        "next_at": local and local.isoformat(timespec="minutes"),
        "runs": [describe_run(run) for run in session.scalars(runs.limit(most_runs))],
    }


def describe_run(run: ScheduleRun) -> Json:
    """Its outcome is a decision or else its job's state: running, failed or cancelled."""
    return {
        "at": run.created_at.isoformat(timespec="seconds"),
        "job": run.job_id,
        "outcome": run.decision or (run.job and run.job.state),
        "reason": run.reason or (run.job and run.job.reason),
        "challenger": run.challenger and run.challenger.name,
        "production": run.production and run.production.name,
        "comparison": run.comparison,
    }
