"""These keys are stored in journals, so their spelling is fixed."""

import pytest

from engagekit.core.step_keys import parse_step_key, step_key


@pytest.mark.parametrize(
    ("key", "parts"),
    [
        ("consent", ("consent", "", 1)),
        ("fitting#2", ("fitting", "", 2)),
        ("video:bees", ("video", "bees", 1)),
        ("questionnaire:mood#12", ("questionnaire", "mood", 12)),
    ],
)
def test_a_key_and_its_parts(key, parts):
    assert (step_key(*parts), parse_step_key(key)) == (key, parts)
