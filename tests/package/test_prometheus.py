"""Needs promtool, which .ci/checks/42-promtool provides."""

import re
import subprocess

import pytest

from probes import http_get
from servers import ROOT, free_port, once_server, serving

ALERTS = ROOT / "src" / "packaging" / "alerts.yml"


@pytest.fixture
def page(tmp_path):
    port = free_port()
    with serving(once_server(), tmp_path, ("--metrics-port", port)) as server:
        server.connect().call("ONCE.ISSUE", "ann", 60_000)
        return http_get(port, "/metrics")[1]


def test_the_metrics_follow_the_conventions(page):
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)


def test_the_alerts_are_valid_and_use_metrics_that_exist(page):
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)
    used, served = (set(re.findall(r"\bonce_\w+", text)) for text in (ALERTS.read_text(), page))
    assert used
    assert used <= served
