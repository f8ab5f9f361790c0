import json

import matplotlib
import pytest

matplotlib.use("agg")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def analyze(cli, out):
    """Runs `analyze` into `out` with no report, checks its exit status, and gives its summary."""

    def run(*arguments, out=out, exit_code=0):
        outcome = cli("analyze", "--no-report", *arguments, "--out", out, "--json")
        assert outcome.exit_code == exit_code, outcome.stderr
        return json.loads(outcome.stdout) | {"stderr": outcome.stderr}

    return run


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
