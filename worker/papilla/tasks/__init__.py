"""The Celery worker: it runs units of work, and a minder beside it keeps its lease."""
