import numpy as np
import pandas as pd
import pytest

from regretless.output import drawing
from regretless.output.thinning import extremes, means


@pytest.mark.parametrize("rows", [1, 2000, 2001, 1_000_003])
def test_thinning_keeps_the_ends_and_every_spike(rows):
    rng = np.random.default_rng(rows)
    values, spikes = rng.normal(size=rows), np.arange(7, rows, 5003)
    values[spikes] = rng.choice([-50, 50], len(spikes))
    values[spikes[::2] - 1] = np.nan
    kept = extremes(values)
    assert len(kept) <= 2002
    assert (np.diff(kept) > 0).all()
    assert {0, rows - 1, *spikes} <= set(kept)


def test_averaged_weights_still_sum_to_one():
    averaged = means(np.random.default_rng(0).dirichlet(np.ones(3), 10_007))
    assert averaged.shape == (400, 3)
    np.testing.assert_allclose(averaged.sum(axis=1), 1)


def test_lines_that_are_not_drawn_keep_their_extremes_in_a_band():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 50)))
    frame.iloc[4321, 30], frame.iloc[77, 40] = 99, -99
    traces = drawing.lines(frame, drawing.colours(frame, -np.arange(50)))
    assert len(traces) == 12
    assert (traces[0]["y"].min(), traces[1]["y"].max()) == (-99, 99)
