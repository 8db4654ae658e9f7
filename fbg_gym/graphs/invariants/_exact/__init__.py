"""Closing the gap between the greedy bounds, within a time limit.

Each solver shrinks the graph by rules that keep the answer, splits what is left into connected
parts, and works only on the parts whose greedy bounds differ: local search for a better witness,
a bitset search on small or dense parts, and HiGHS on the rest. Stopping at any point is safe.
"""
