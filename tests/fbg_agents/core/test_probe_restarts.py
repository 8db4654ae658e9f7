"""The rounds in which a doubling trick restarts are held to Python."""

from fbg_agents.core import probe


def test_every_power_of_two_is_due():
    assert all(probe.first_due(2**n, None) == 2**n for n in range(40))
