"""The risk model: what it keeps, which rows count as evidence, and the covariance that they give."""

from regretless.limits.risk.estimate import assess, unmeasured
from regretless.limits.risk.nights import note_night, opens_session, overnight_risk
from regretless.limits.risk.state import Risk, default_factors, default_warmup, start_risk
from regretless.limits.risk.surprises import note_variance, review, surprise

__all__ = [
    "Risk",
    "assess",
    "default_factors",
    "default_warmup",
    "note_night",
    "note_variance",
    "opens_session",
    "overnight_risk",
    "review",
    "start_risk",
    "surprise",
    "unmeasured",
]
