import functools
import html
import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import regretless as rl
from regretless.output import page
from regretless.output.pursuit import verdict
from regretless.output.regret import split_regret

NAMES = [
    "</script><script>window.ran=1</script>",
    '<img src=x onerror="window.ran=1">',
    "<a href='x'><b>$S&P$</b></a> &lt; %{x}",
]
LIMITS = {"max_vol": 100, "max_trade": 3000}


def prices(assets):
    return rl.sample_prices().iloc[:900, :assets].set_axis(NAMES[:assets], axis=1)


def forecast():
    advice = np.random.default_rng(0).uniform(size=(900, 3))
    return rl.forecast(pd.DataFrame(advice, columns=NAMES), advice[:, 0].round())


def allocate():
    return rl.compare(prices(2), dict(zip(NAMES, ["crp", "bah", "bcrp"], strict=True)))


def follow():
    return rl.follow(prices(3), dict(zip(NAMES, ["momentum", "flat", "directional"], strict=True)), **LIMITS)


def play():
    turn = np.linspace(0, 6, 300)[:, None] * [1, -1]
    paths = np.stack([np.sin(turn), 1 - np.cos(turn)], axis=2) / 2
    return rl.play(paths, lambda t, state, action: state[0], rl.Ball(1.01, 2), max_step=0.02)


def study():
    return rl.study(trials=20, length=200)


JOBS = [functools.cache(job) for job in (forecast, allocate, follow, play, study)]
each_job = pytest.mark.parametrize("job", JOBS, ids=lambda job: job.__name__)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("there is no chromium on PATH")
    assert chromium, "CI must install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@each_job
def test_a_browser_draws_every_chart_offline_and_shows_names_as_text(job, browser, tmp_path):
    job().write(tmp_path)
    tab, problems, requests = browser.new_page(offline=True), [], []
    tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((tmp_path / "report.html").as_uri())

    charts = tab.locator(".chart").all()
    assert len(charts) == len(job().report().charts)
    for chart in charts:
        marks = chart.locator(".cartesianlayer .trace path").evaluate_all(
            "all => all.map(p => p.getBBox().width)"
        )
        assert max(marks) > 0
    if job.__name__ in ("forecast", "allocate", "follow"):
        for place in (".legendtext", "td"):
            shown = " ".join(tab.locator(place).all_text_contents())
            assert all(name in shown for name in NAMES)
    assert tab.evaluate("window.ran") is None
    assert tab.locator("main img, svg a, [data-title*='Share' i], [data-title*='cloud' i]").count() == 0
    assert (problems, requests) == ([], [tab.url])


@each_job
def test_every_chart_plots_with_the_report_s_warnings(job):
    report = job().report()
    for name in report.charts:
        figure = job().plot(name)
        assert figure.data
        assert all(
            warning[:20] in html.unescape(figure.layout.title.subtitle.text) for warning in report.warnings
        )
    with pytest.raises(rl.InputError, match="unknown chart"):
        job().plot("pie")


@each_job
def test_a_notebook_gets_a_light_card_that_promises_no_profit(job):
    card = job()._repr_html_()
    assert "no promise" in card
    assert "<script" not in card
    assert "<img" not in card
    assert len(card) < 20_000


@pytest.mark.parametrize(
    ("job", "word"),
    [(JOBS[1], "Hindsight:"), (JOBS[2], "Foresight:"), (JOBS[4], "Foresight:"), (JOBS[4], "simulated")],
)
def test_what_cannot_be_had_is_labelled_everywhere(job, word):
    for shown in (repr(job()), job()._repr_html_(), page.document(job().report())):
        assert word in shown


def test_the_ellipse_of_a_chosen_pair_is_the_shadow_of_the_risk_limit():
    result = JOBS[2]()
    edge = result.plot("paths", pair=[NAMES[2], NAMES[0]]).data[1]
    reach = LIMITS["max_vol"] * np.sqrt(np.diag(np.linalg.inv(result.covariance)))
    reach *= prices(3).iloc[-1].to_numpy()  # A rolling limit is drawn in money.
    np.testing.assert_allclose([max(edge.x), max(edge.y)], reach[[2, 0]], rtol=1e-3)


def test_missing_prices_and_the_break_even_fee_are_stated():
    holed = prices(2).copy()
    holed.iloc[:5, 0] = np.nan
    assert (
        "Missing: 5 prices, with 1 late listing and 0"
        in rl.follow(holed, ["flat"], **LIMITS).report().notes[0]
    )
    seesaw = rl.allocate(np.tile([[1, 2.0], [1, 0.5]], (50, 1)), "crp", kind="relatives")
    assert f"a fee of {seesaw.summary()['break_even_fee'] * 1e4:,.0f} bp" in seesaw.report().verdict


def walk(rows, assets):
    steps = np.random.default_rng(0).normal(0, 1e-3, (rows, assets))
    return pd.DataFrame(np.exp(steps.cumsum(axis=0)), pd.date_range("2020", periods=rows, freq="min"))


def test_a_million_rows_make_a_small_page_that_keeps_their_extremes():
    result = rl.follow(walk(1_000_000, 3), ["momentum", "flat"], **LIMITS)
    assert len(page.document(result.report()).encode()) < 10e6
    drawn, book = result.plot().data[-1].y, result.pnl["book"]
    assert (drawn.min(), drawn.max()) == (book.min(), book.max())


def test_hundreds_of_assets_and_strategies_make_small_pages():
    strategies = [f"momentum:window={window}" for window in range(2, 202)]
    for result in (
        rl.follow(walk(2500, 12), strategies, **LIMITS),
        rl.compare(walk(2500, 200), {f"{i}": "crp" for i in range(12)}),
        rl.forecast(walk(2500, 600), np.ones(2500), range=(0, 2)),
    ):
        assert len(page.document(result.report()).encode()) < 10e6


@pytest.mark.parametrize(
    "job",
    [
        lambda: rl.forecast([[0.0]], [1], "log"),
        lambda: rl.allocate(pd.DataFrame({"a": [1.0, 1.1]}), "crp", kind="prices"),
        lambda: rl.allocate(pd.DataFrame({"a": [5.0, 6, 0, 0], "b": [5.0, 4, 3, 0]}), "crp", zero="bankrupt"),
        lambda: rl.allocate(np.tile([[1, 2.0], [1, 0.5]], (15_000, 1)), "crp", kind="relatives"),
        lambda: rl.follow(prices(1), ["flat"], **LIMITS),
        lambda: rl.play(np.zeros((2, 1, 1)), lambda t, state, action: 1.0, rl.Ball(1, 1), max_step=1),
        lambda: rl.study(trials=1, length=1),
    ],
    ids=["infinite loss", "two rows", "ruin", "past a float", "one asset", "one round", "one trial"],
)
def test_degenerate_runs_still_make_a_page(job):
    report = job().report()
    assert page.document(report).count('class="chart"') == len(report.charts)
    assert "nan" not in report.verdict


def test_the_example_draws_the_paper_s_figures(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["paper_figures.py", "--out", str(tmp_path / "figures.html")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/paper_figures.py"), run_name="__main__")
    written = (tmp_path / "figures.html").read_text(encoding="utf-8")
    assert all(word in written for word in ("Figure 1.", "Figure 2b.", "CFLL", "simulated", "Foresight"))


def test_the_rounding_of_long_sums_is_not_shown_as_a_cost():
    summary = split_regret(6e6, {"a": 7e6}, pursuit_cost=3.6e-10)
    assert verdict(summary, "The book", "a").endswith(
        "1,000,000 from choosing whom to follow, and 0 from catching up."
    )
    assert "and 0.5 from" in verdict(split_regret(6e6, {"a": 7e6}, 0.5), "The book", "a")
