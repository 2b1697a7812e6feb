"""What a study found, in a few sentences."""

import math
from collections.abc import Mapping
from typing import Any

from regretless.output.report import amount, count, listed

BASELINES = {"equal": "equal weights", "leader": "the leader so far", "bah": "buy and hold"}
_MEASURES = {"sharpe": "Sharpe ratio", "pnl": "P&L", "log_wealth": "log wealth"}
_MOST_SENTENCES = 4

Settings = list[tuple[str, Mapping[str, Any]]]  # Each one's name, and its part of the summary.


def named(setting: Mapping[str, Any]) -> dict[str, Any]:
    return setting.get("followers") or setting["algorithms"]


def verdict(settings: Settings, noun: str, score: str, inflation: float) -> str:
    first = settings[0][1]
    sentences = [_leaders(settings, noun, score)] if len(named(first)) > 1 else []
    if first["baselines"]:
        sentences += _against_baselines(settings, noun, score, inflation)
    elif not sentences:
        (name,) = named(first)
        regrets = [named(each)[name]["regret"] for _, each in settings]
        reach = " to ".join(dict.fromkeys([amount(min(regrets)), amount(max(regrets))]))
        return f"The mean regret of {name} was {reach}."
    return " ".join(sentences)


def _leaders(settings: Settings, noun: str, score: str) -> str:
    leads: dict[str | None, list[str]] = {}
    for name, setting in settings:
        leads.setdefault(_clear_leader(setting, noun, score), []).append(name)

    def where(names: list[str]) -> str:
        if len(names) > 3:
            return f" in {len(names)} of {len(settings)} settings"
        return f" at {'; '.join(names)}" if names[0] else ""

    nobody = f"No {'follower' if noun == 'follower' else 'algorithm'} was clearly ahead"
    return " ".join(
        f"{f'{leader} earned the most on average' if leader else nobody}{where(names)}."
        for leader, names in sorted(leads.items(), key=lambda lead: lead[0] is None)
    )


def _clear_leader(setting: Mapping[str, Any], noun: str, score: str) -> str | None:
    """Return the candidate that beats each other by more than the interval, if one does."""
    means = {name: _number(each[score]) for name, each in named(setting).items()}
    leader = max(means, key=means.__getitem__)
    for each in setting["comparisons"]:
        pair, gap = (each[noun], each["against"]), each["difference_interval"]
        only_one_survived = sum(means[name] == -math.inf for name in pair) == 1
        if leader in pair and not (only_one_survived or (gap and gap[0] * gap[1] > 0)):
            return None
    return leader


def _against_baselines(settings: Settings, noun: str, score: str, inflation: float) -> list[str]:
    """Say plainly who lost to what a user would have done anyway. Followers are judged by their Sharpe ratios."""
    pairs = [(setting, each) for _, setting in settings for each in setting["against_baselines"]]
    by_sharpe = noun == "follower" and all(each["sharpe_difference"] is not None for _, each in pairs)
    measure, key = ("sharpe", "sharpe_difference") if by_sharpe else (score, "difference")
    spell = "{:.2f}".format if by_sharpe else amount
    outcomes: dict[str, dict[str, list[str]]] = {}
    for setting, each in pairs:
        ours, theirs = named(setting)[each[noun]][measure], setting["baselines"][each["against"]][measure]
        lead, ends = each[key], each[f"{key}_interval"]
        if lead is None:
            lead = (theirs is None) - (ours is None)
        verb = "matched" if lead == 0 else "beat" if lead > 0 else "lost to"
        luck = ends and lead and abs(lead) < inflation * (ends[1] - lead)
        if len(settings) == 1:
            verb += f" {BASELINES[each['against']]} ({spell(_number(theirs))}{', which could be luck' * bool(luck)})"
        outcomes.setdefault(each[noun], {}).setdefault(each["against"], []).append(verb)

    if len(outcomes) > _MOST_SENTENCES:
        by_baseline = {
            name: [verb for own in outcomes.values() for verb in own[name]]
            for name in pairs[0][0]["baselines"]
        }
        return [f"By mean {_MEASURES[measure]}, a candidate {_losses(by_baseline, 'run')}."]
    if len(settings) > 1:
        return [
            f"By mean {_MEASURES[measure]}, {name} {_losses(own, 'setting')}."
            for name, own in outcomes.items()
        ]
    return [
        f"With a mean {_MEASURES[measure]} of {spell(_number(named(settings[0][1])[name][measure]))}, "
        f"{name} {listed([verb for (verb,) in own.values()])}."
        for name, own in outcomes.items()
    ]


def _losses(verbs: Mapping[str, list[str]], unit: str) -> str:
    return "lost " + listed(
        [
            f"to {BASELINES[name]} in {sum(verb.startswith('lost') for verb in own):,} of {count(len(own), unit)}"
            for name, own in verbs.items()
        ]
    )


def _number(mean: float | None) -> float:
    """A mean that is missing from the summary is that of ruin."""
    return -math.inf if mean is None else mean
