"""Followers keep one position close, in payoff, to the best of several experts."""

from regretless.algorithms.followers.base import Experts, Follower, Hindsight, aim, learn, selected, weigh
from regretless.algorithms.followers.custom import OwnFollower
from regretless.core.specs import Family

FOLLOWERS = Family("follower", Follower, __name__, OwnFollower)

__all__ = ["FOLLOWERS", "Experts", "Follower", "Hindsight", "aim", "learn", "selected", "weigh"]
