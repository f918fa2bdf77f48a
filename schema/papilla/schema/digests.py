"""Digests of plain values, for telling whether two requests or recipes are the same."""

import hashlib
import json


def digest(*values: object) -> str:
    """32 hexadecimal digits, the same in every process for equal JSON values."""
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
