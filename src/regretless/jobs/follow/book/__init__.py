"""`follow`, as a book keeps it."""

from regretless.jobs.follow.book.keeper import FollowKeeper, plan_save

__all__ = ["FollowKeeper", "plan_save"]
