"""Selectors choose a leader among the experts, and change it rarely."""

from regretless.algorithms.selectors.base import Selector, reveal
from regretless.algorithms.selectors.custom import OwnSelector
from regretless.core.specs import Family

SELECTORS = Family("selector", Selector, __name__, OwnSelector)

__all__ = ["SELECTORS", "Selector", "reveal"]
