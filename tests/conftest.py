import logging
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ramanlive.cli import main
from ramanlive.service.ports import reserved_address
from ramanlive.settings import BusSettings
from tests.support import Service

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("RAMANLIVE_TEST_DATA")
    if not folder:
        pytest.skip("RAMANLIVE_TEST_DATA does not name the folder of real files")
    return Path(folder)


@dataclass
class Outcome:
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capfd):
    """Runs a command in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return Outcome(exit_info.value.code or 0, *capfd.readouterr())

    yield run
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)


@pytest.fixture
def service(tmp_path):
    """Starts a real service, which is killed at the end of the test."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            Service(tmp_path, *arguments, **options)
        )


@pytest.fixture
def reserve_port():
    """Gives the first of four ports that no other test will pick."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(reserved_address(BusSettings())).port
