"""A real `papilla up`."""

import re
import subprocess
from urllib.request import ProxyHandler, build_opener


def start_up(deployment):
    """The process, its address, and the first admin's link."""
    process = deployment.start("up", "--port", 0, "--workers", 1, stdout=subprocess.PIPE)
    said = "".join(process.stdout.readline() for _ in range(3))
    address, link = re.findall(r"http://\S+", said)
    assert is_healthy(address)
    return process, address, link


def is_healthy(address):
    with build_opener(ProxyHandler({})).open(f"{address}/healthz", timeout=120) as answer:
        return answer.status == 200
