import pytest


@pytest.fixture
def uncompiled(monkeypatch):
    """Run the trading loop as Python, for tests whose cases would each compile a loop of their own."""
    for module in ("core.state", "jobs.follow.repeating"):
        monkeypatch.setattr(f"regretless.{module}.is_plain", lambda state: False)
