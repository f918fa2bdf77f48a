"""Arrays in, arrays out: photographs, their fields, discs, vessels and features."""

import os

# Unless this is set before it loads, ONNX Runtime keeps an id and reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
