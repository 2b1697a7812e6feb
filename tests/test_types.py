"""A type checker knows each job's options."""

from mypy import api

PROGRAM = """\
import regretless as rl

prices = rl.sample_prices()
rl.follow(prices, "hold", capital=1e6, target_vol=0.1, max_net="20%", max_value={"USD": 1e5}).stats()
rl.follow(prices, "hold", max_voll="x")
rl.follow(prices, "hold", delay="two")
rl.FollowLearner(3, "hold", max_voll=1)
rl.study(prices, "hold", max_voll=1)
rl.allocate(prices, levrage=2)
rl.forecast(prices, targt="USD")
"""


def test_a_wrong_option_is_a_type_error():
    report, _, _ = api.run(
        ["-c", PROGRAM, "--config-file", "", "--ignore-missing-imports", "--follow-imports", "silent"]
    )
    assert {line.split(":")[1] for line in report.splitlines() if ": error:" in line} == {
        *map(str, range(5, 11))
    }
