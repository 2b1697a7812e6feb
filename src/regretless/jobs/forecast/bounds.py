"""Which bound is proved for a run. With many series it is the sum of theirs."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from regretless.algorithms.losses import scoring
from regretless.algorithms.rules.ewa import EWA
from regretless.algorithms.stack import Stack
from regretless.jobs.forecast.advice import Advice
from regretless.jobs.forecast.run import Ending, Record
from regretless.jobs.forecast.settings import WIDEST, Settings


class Bound(NamedTuple):
    value: float | None
    basis: str  # What it is, or why there is none.


def bound(settings: Settings, advice: Advice, record: Record, ending: Ending, loss: float) -> Bound:
    rule, certificate = settings.rule, sum(ending.certificates)
    mixes = isinstance(rule, Stack) or rule.gradient
    if not math.isfinite(certificate):
        return Bound(None, "none is proved for this rule")
    if mixes and settings.scoring.name == "custom":
        return Bound(None, "the gradient's bound needs a convex loss, and yours may not be one")
    if isinstance(rule, EWA):
        value, basis = _of_ewa(rule, settings, advice, record, ending, loss)
    else:
        value, basis = certificate, "the rule's certificate for this path"
    if value is not None and mixes:
        basis += ", and holds against the best fixed mix too"
    return Bound(value, basis)


def _of_ewa(
    rule: EWA, settings: Settings, advice: Advice, record: Record, ending: Ending, loss: float
) -> Bound:
    scored, eta = ~np.isnan(advice.outcomes + record.forecasts), float(rule.eta or 0)
    if settings.delay or pd.Index((record.rounds * len(ending.keys) + record.slots)[scored]).has_duplicates:
        return Bound(None, "ewa's needs each outcome to be seen before the series' next forecast")
    known = settings.scoring
    if settings.range == WIDEST and known.name != "custom":
        if any(((part < 0) | (part > 1)).any() for part in (advice.values, advice.outcomes)):
            return Bound(None, "ewa's needs range")
        known = scoring(known.name, 0, 1)
    least, rows = len(ending.keys) * math.log(len(advice.experts)) / eta, int(scored.sum())
    each = " for each series" if len(ending.keys) > 1 else ""
    if known.sigma and eta <= known.sigma and not rule.gradient:
        # A user's constant is only a claim. The certificate stays at ln N/η while the run bears it out.
        rounding = 1e-9 * (least + abs(loss) + rows / eta)
        if known.name == "custom" and sum(ending.certificates) > least + rounding:
            return Bound(None, f"this run shows that the loss is not {known.sigma:g}-exp-concave")
        return Bound(least, ("ln N/σ" if eta == known.sigma else "ln N/η") + each)
    if known.spread:
        spread = known.spread * (2 if rule.gradient and known.name == "square" else 1)
        return Bound(least + eta * spread * spread * rows / 8, "ln N/η + ηB²T/8" + each)
    return Bound(None, "none is proved for this loss at this rate")
