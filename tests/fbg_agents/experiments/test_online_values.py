"""``online`` takes nothing for a number that is none, and orders arms alike in every process."""

import numpy as np
import pytest

from fbg_agents import online
from fbg_gym import InputError


@pytest.mark.parametrize(
    "features",
    [np.ma.masked_array([1.0, 2.0], [0, 1]), np.array(["2020-01-01"], "M8[D]"), [1j], [10**400]],
)
def test_features_that_are_no_real_numbers_are_refused(features):
    with pytest.raises(InputError, match="features"):
        online("lin-ucb-n", n_arms=2).choose(features=features)


def test_a_set_of_names_is_sorted():
    assert online("ucb-n", labels=set("hgfedcba")).labels == tuple("abcdefgh")
