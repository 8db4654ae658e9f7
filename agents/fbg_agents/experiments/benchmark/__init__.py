"""One number for an agent: frozen suites of problems, and the scores on them."""
