import numpy as np
import pytest

from papilla.learning.table import Table, families, link_groups
from papilla.schema.errors import Refusal


def test_rows_are_linked_through_any_chain_of_keys():
    patients = ["a", "a", "b", "b", None, None]
    hashes = ["w", "x", "x", "y", "z", "a"]
    assert link_groups(patients, hashes).tolist() == [0, 0, 0, 0, 1, 2]


def test_a_family_is_the_text_before_the_first_underscore():
    found = families(["glcm_a_b", "deep_1", "glcm_c"])
    assert {name: list(columns) for name, columns in found.items()} == {"glcm": [0, 2], "deep": [1]}


def test_a_missing_value_is_refused_by_its_name():
    with pytest.raises(Refusal, match="vessel_area"):
        Table([[1, np.nan]], [True], [0], ["glcm_a", "vessel_area"])
