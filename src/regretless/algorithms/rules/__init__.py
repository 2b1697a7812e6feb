"""Rules that weigh experts by their losses. Each serves `forecast`, the selectors and `blend`."""

from regretless.algorithms.rules.base import Rule, update
from regretless.algorithms.rules.custom import OwnRule
from regretless.core.specs import Family

RULES = Family("rule", Rule, __name__, OwnRule)

__all__ = ["RULES", "Rule", "update"]
