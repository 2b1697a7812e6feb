import pytest


@pytest.fixture
def uncompiled(monkeypatch):
    """Run the trading loop as Python, for tests whose cases would each compile a loop of their own."""
    # In this order, or a module that is first imported here would keep the stand-in for good.
    for module in ("jobs.follow.repeating", "core.state"):
        monkeypatch.setattr(f"regretless.{module}.is_plain", lambda state: False)
