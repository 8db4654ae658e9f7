"""Names that results share with their tables, figures and files."""

import os
from typing import Literal

PathLike = str | os.PathLike[str]
Spread = Literal["interval", "quantiles", "runs", "none"]
REGRET = "regret"
