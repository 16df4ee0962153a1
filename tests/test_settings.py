import re
from dataclasses import fields
from pathlib import Path

import pytest

from service.errors import SetupError
from service.settings import Settings


def test_an_empty_variable_is_unset():
    assert Settings.from_environment({"THETA_API_KEY": ""}) == Settings()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("THETA_API_KEY", "secret"),
        ("THETA_API_KEY", "ab" * 20),
        ("THETA_MAX_UPLOAD_BYTES", "10GB"),
        ("THETA_WEB_PROCESSES", "0"),
        ("THETA_LEASE_SECONDS", "nan"),
        ("THETA_LOG_LEVEL", "loud"),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, text):
    with pytest.raises(SetupError, match=name):
        Settings.from_environment({name: text})


def test_every_setting_is_documented():
    page = (Path(__file__).parents[1] / "docs/configuration.md").read_text()
    assert {f"THETA_{field.name.upper()}" for field in fields(Settings)} <= set(
        re.findall(r"THETA_\w+", page)
    )
