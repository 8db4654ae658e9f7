"""Best-arm identification: the learner stops when it is sure, and names an arm."""
