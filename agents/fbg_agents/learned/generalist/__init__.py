"""One learned policy for any number of arms, any horizon and all three modes.

``rule`` chooses an arm from the ``beliefs``, with coefficients that the ``network`` sets, and
forgets when ``changes`` raises an alarm. ``agent`` plays the rule. ``evolution`` trains it, on
problems that ``mixture`` draws and ``simulator`` plays. docs/generalist.md defines the symbols.
"""
