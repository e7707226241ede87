"""The benchmarks' handling of a busy host, on scripted times. Run it through `make test-turns`."""

import unittest
from unittest import mock

import turns


def measured(ours, theirs, shares=None):
    """Three rounds with two repeats at most. There is a share before each round and one after the last."""
    sides = [mock.Mock(side_effect=ours), mock.Mock(side_effect=theirs)]
    with mock.patch("turns.free_share", side_effect=shares or [1] * 6), mock.patch("sys.stderr"):
        result = turns.in_turns(sides, rounds=3, repeats=2, threads=2)
    return result.ratio(1, 0), sides[0].call_count


class BusyHost(unittest.TestCase):
    def test_quiet_rounds_are_not_repeated(self):
        self.assertEqual(measured([10, 10, 10], [20, 21, 20.5]), ("2.05x (2.00 to 2.10)", 3))

    def test_slow_rounds_are_replaced_once_a_fast_one_shows_them_up(self):
        self.assertEqual(measured([10] * 5, [30, 30, 20, 20, 20]), ("2.00x (2.00 to 2.00)", 5))

    def test_a_round_beside_another_program_is_replaced(self):
        found = measured([10] * 4, [21, 20, 20, 20], shares=[0.5, 1, 1, 1, 1])
        self.assertEqual(found, ("2.00x (2.00 to 2.00)", 4))

    def test_a_host_that_stays_busy_is_named(self):
        found = measured([10] * 5, [20] * 5, shares=[0.5] * 6)
        self.assertEqual(found, ("2.00x (2.00 to 2.00), **busy host**", 5))


if __name__ == "__main__":
    unittest.main()
