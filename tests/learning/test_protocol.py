import json

import pytest

from papilla.learning.protocol import Protocol
from papilla.schema.errors import Refusal


def test_a_protocol_survives_json():
    protocol = Protocol(5, 4, "combined", select=27, target_sensitivity=0.9)
    assert Protocol.from_json(json.loads(json.dumps(protocol.to_json()))) == protocol


@pytest.mark.parametrize(
    "settings",
    [
        {"outer_folds": 2},
        {"kernel": "cubic"},
        {"features": "all"},
        {"c_low": 0},
        {"select": 0},
        {"target_sensitivity": 95},
        {"target_sensitivity": 0.9, "target_specificity": 0.9},
        {"unknown": 1},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(Refusal):
        Protocol.from_json(settings)
