"""The report of `study`."""

from typing import TYPE_CHECKING, Any

from regretless.jobs.study.charts import trial_charts
from regretless.output.report import (
    NO_PROMISE,
    Report,
    Table,
    amount,
    count,
    foresight,
    listed,
    percent,
    span,
)

if TYPE_CHECKING:
    from regretless.jobs.study.result import StudyResult


def study_report(result: "StudyResult") -> Report:
    summary = result.summary()
    market = "a simulated pair" if summary["simulated"] else listed(summary["assets"])
    settings = list(zip(map(setting_name, result.settings), summary["settings"], strict=True))
    return Report(
        title=f"Study of {market}: {count(summary['trials'], 'trial')} of {count(summary['length'], 'move')}, "
        f"from {span(result.index)}",
        verdict=_verdict(settings, result.followers),
        warnings=_warnings(summary),
        tables=[_followers(settings), *([_comparisons(settings)] if len(result.followers) > 1 else [])],
        charts=trial_charts(result, [name for name, _ in settings]),
        notes=_notes(summary),
    )


def setting_name(labels: dict[str, Any]) -> str:
    shown = dict(labels)
    # The paper's R is of the order of 1. Any other limit reads better as a standard deviation.
    if "max_vol" in shown or not 0.001 <= shown["variance"] <= 100:
        shown = {"max_vol": shown.pop("variance") ** 0.5} | shown
    return ", ".join(
        f"{key} {value:,.10g}" if type(value) is float else f"{key} {value}" for key, value in shown.items()
    )


def _verdict(settings: list[tuple[str, Any]], followers: list[str]) -> str:
    if len(followers) == 1:
        regrets = [each["followers"][followers[0]]["regret"] for _, each in settings]
        reach = " to ".join(dict.fromkeys([amount(min(regrets)), amount(max(regrets))]))
        return f"The mean regret of {followers[0]} was {reach}."
    leads: dict[str | None, list[str]] = {}
    for name, setting in settings:
        leads.setdefault(_clear_leader(setting), []).append(name)
    return " ".join(
        (f"{leader} earned the most on average" if leader else "No follower was clearly ahead")
        + (
            f" at {'; '.join(names)}."
            if len(names) <= 3
            else f" in {len(names)} of {len(settings)} settings."
        )
        for leader, names in sorted(leads.items(), key=lambda lead: lead[0] is None)
    )


def _clear_leader(setting: dict[str, Any]) -> str | None:
    """Return the follower that beats each other by more than the interval, if one does."""
    leader = max(setting["followers"], key=lambda name: setting["followers"][name]["pnl"])
    gaps = [
        each["difference_interval"]
        for each in setting["comparisons"]
        if leader in (each["follower"], each["against"])
    ]
    return leader if all(gap and gap[0] * gap[1] > 0 for gap in gaps) else None


def _warnings(summary: dict[str, Any]) -> list[str]:
    warnings = []
    if summary["simulated"]:
        warnings.append("The prices are simulated: a random walk with the paper's correlation of 0.71.")
    warnings += foresight(summary["sees_future"])
    if summary["hindsight_covariance"]:
        warnings.append(
            "Hindsight: the covariance and the size of the experts' moves come from the whole table."
        )
    if summary["windows_overlap"]:
        warnings.append(
            f"The windows overlap: the prices hold only {amount(round(summary['separate_windows'], 1))} separate ones, "
            "so the intervals flatter. They hold for these prices alone, and for another period could be "
            f"{amount(round(summary['interval_inflation'], 1))} times as wide."
        )
    return warnings


def _notes(summary: dict[str, Any]) -> list[str]:
    notes = [
        "± is a 95% interval for the mean. Regret is against each window's best strategy, known only in hindsight. "
        "Correlation is of regret with the share of rows spent in pursuit. A wins by 25% when A − B > 0.25·|B|."
    ]
    if warmups := sorted({each["warmup"] for each in summary["settings"]} - {0}):
        notes.append(f"The first {' or '.join(map(str, warmups))} rows of each window only measure risk.")
    if summary["windows_excluded"]:
        notes.append(
            f"{percent(summary['windows_excluded'])} of the windows were never drawn: "
            "they open without prices that fixed risk or the holdings need."
        )
    return [*notes, *summary["notes"], NO_PROMISE]


def _followers(settings: list[tuple[str, Any]]) -> Table:
    header = ["Setting", "Follower", "Mean P&L", "Mean regret", "95th pct.", "In pursuit", "Correlation"]
    rows = [
        [
            name,
            follower,
            _mean(each, "pnl"),
            _mean(each, "regret"),
            amount(each["regret_95th_percentile"]),
            percent(each["pursuit_share"]),
            "–" if (correlation := each["regret_pursuit_correlation"]) is None else f"{correlation:.2f}",
        ]
        for name, setting in settings
        for follower, each in setting["followers"].items()
    ]
    return Table("Followers", header, rows)


def _comparisons(settings: list[tuple[str, Any]]) -> Table:
    header = ["Setting", "A", "B", "Mean A − B", "A wins", "B wins", "A by 25%", "B by 25%"]
    shares = ("wins", "losses", "wins_by_25", "losses_by_25")
    rows = [
        [
            name,
            each["follower"],
            each["against"],
            _mean(each, "difference"),
            *(percent(each[key]) for key in shares),
        ]
        for name, setting in settings
        for each in setting["comparisons"]
    ]
    return Table("Head to head", header, rows, "Each pair meets on the same windows, with the same noise.")


def _mean(figures: dict[str, Any], name: str) -> str:
    mean, interval = figures[name], figures[f"{name}_interval"]
    return amount(mean) + (f" ± {amount(float(f'{interval[1] - mean:.2g}'))}" if interval else "")
