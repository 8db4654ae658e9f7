"""The contextual setting: each round comes with features, on which the mean losses depend."""
