"""One learned policy for any number of arms, any horizon and all three modes.

``rule`` decides, ``agent`` plays it, ``mixture`` simulates the problems that it trains on, and
``evolution`` trains it.
"""
