"""``python -m fbg_agents`` is the ``fbg`` command."""

import sys

from fbg_agents.cli import main

if __name__ == "__main__":
    sys.exit(main())
