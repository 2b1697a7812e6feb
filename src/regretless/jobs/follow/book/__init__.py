"""`follow`, as a book keeps it."""

from regretless.jobs.follow.book.keeper import FollowKeeper
from regretless.jobs.follow.book.saving import plan_save

__all__ = ["FollowKeeper", "plan_save"]
