"""The default of `forecast`: several ways to combine advice, and a rule that weighs them."""

from regretless.algorithms.stack.stack import Stack
from regretless.core.specs import Family

STACKS = Family("rule", Stack, __name__)

__all__ = ["STACKS", "Stack"]
