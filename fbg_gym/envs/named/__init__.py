"""Named problems. Each class's docstring is the page of its id."""
