"""Looking at jobs, cancelling them and trying them again."""

from dataclasses import asdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from papilla.jobs.progress import outage, stage_progress
from papilla.jobs.work import Work
from papilla.operations.schedules import RETRAINING, run_now
from papilla.operations.site import Site
from papilla.schema.base import Json
from papilla.schema.errors import Refusal
from papilla.schema.jobs import CANCELLED, FAILED, RUNNING, Job, Unit, get_job
from papilla.schema.schedules import ScheduleRun


def summarise_job(job: Job) -> Json:
    return {
        "job": job.id,
        "kind": job.kind,
        "title": job.title,
        "state": job.state,
        "reason": job.reason,
        "result": job.result,
        "author": job.author,
        "created_at": job.created_at.isoformat(timespec="seconds"),
        "finished_at": job.finished_at and job.finished_at.isoformat(timespec="seconds"),
    }


def list_jobs(session: Session, limit: int) -> list[Json]:
    """Newest first."""
    return [
        summarise_job(job)
        for job in session.scalars(select(Job).order_by(Job.id.desc()).limit(limit))
    ]


def describe_job(session: Session, job: Job) -> Json:
    """Its summary, with its progress, its failed units and any outage that holds it up."""
    failed = select(Unit.stage, Unit.subject, Unit.reason).filter_by(job_id=job.id, state=FAILED)
    failures = session.execute(failed.where(Unit.reason.is_not(None)).order_by(Unit.id)).mappings()
    return summarise_job(job) | {
        "failures": [dict(failure) for failure in failures],
        "stages": [asdict(stage) for stage in stage_progress(session, job.id)],
        "outage": outage(session, job.id) if job.state == RUNNING else None,
    }


def cancel_job(site: Site, job_id: int) -> None:
    if not site.ledger.cancel(job_id):
        with site.database.read() as session:
            raise Refusal(f"Job {job_id} is {get_job(session, job_id).state} already.")


def retry_job(site: Site, job_id: int, author: str) -> int:
    """Submit a failed or cancelled job anew. What it had finished is not done again."""
    with site.database.read() as session:
        job = get_job(session, job_id)
        if job.state not in (FAILED, CANCELLED) or job.request is None:
            raise Refusal(
                f"Job {job_id} is {job.state}; only failed and cancelled jobs are retried."
            )
    if job.kind == RETRAINING:  # as a new run of its schedule, so that runs never overlap
        with site.database.write() as session:
            run = session.scalar(select(ScheduleRun).filter_by(job_id=job_id))
            if run is None:
                raise Refusal(f"The schedule of job {job_id} has been removed.")
            return run_now(session, run.schedule.name, author)
    return site.ledger.submit(job.kind, job.title, Work(**job.request), author, job.urgent)
