"""The Celery application. A message carries only a unit's id; the ledger knows the rest."""

import logging
from collections.abc import Iterable

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from papilla.schema.errors import Outage, Refusal
from papilla.schema.settings import Settings

RUN_UNIT = "papilla.run_unit"

log = logging.getLogger(__name__)


def make_app(settings: Settings) -> Celery:
    app = Celery("papilla", set_as_current=False, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,  # the reconciler sends again whatever is lost
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_enable_remote_control=False,
    )
    if settings.broker_url is None:
        folder = settings.home / "queue"
        folder.mkdir(parents=True, exist_ok=True)
        app.conf.update(
            broker_read_url="filesystem://localhost",
            broker_write_url="filesystem://localhost",
            broker_transport="papilla.jobs.transport:Transport",
            broker_transport_options={"data_folder_in": folder, "data_folder_out": folder},
            worker_prefetch_multiplier=0,  # with a limit, this transport idles between tasks
        )
    elif settings.broker_url.startswith(("redis://", "rediss://", "redis+socket://")):
        app.conf.update(
            broker_read_url=settings.broker_url,
            broker_write_url=settings.broker_url,
            broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5},
            worker_prefetch_multiplier=1,  # so that one worker cannot hoard the others' messages
        )
    else:
        raise Refusal("PAPILLA_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0.")
    return app


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._app = make_app(settings)
        self._app.conf.broker_transport_options["max_retries"] = 0  # a sender never waits

    def send(self, messages: Iterable[tuple[str, int]]) -> None:
        """Send (queue, unit id) pairs, as far as the broker takes them."""
        try:
            for queue, unit_id in messages:
                self._app.send_task(RUN_UNIT, (unit_id,), queue=queue, ignore_result=True)
        except (KombuError, RedisError, OSError) as error:
            log.warning("the broker took no message: %s", error)

    def check(self) -> None:
        """Raises `Outage` unless the broker answers."""
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except (KombuError, RedisError, OSError) as error:
            raise Outage(f"The broker is not available: {error}") from error
