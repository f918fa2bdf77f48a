"""What orchestrators and Prometheus ask."""

from apiflask import APIBlueprint

from papilla.schema.base import Json
from papilla.web.access import ANYONE, allow

probes = APIBlueprint("probes", __name__, enable_openapi=False)


@probes.get("/healthz")
@allow(ANYONE, probe=True)
def healthz() -> Json:
    return {"status": "ok"}
