"""The call to HiGHS, and the script that serves it over a pipe. It imports only SciPy."""

import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from typing import Any


def solve(function: str, keywords: dict[str, Any], seconds: float) -> Any:
    """Call ``linprog`` or ``milp`` of ``scipy.optimize``, with a time limit."""
    import scipy.optimize

    options = {"time_limit": min(seconds, 1e9), **keywords.get("options", {})}
    return getattr(scipy.optimize, function)(**{**keywords, "options": options})


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    warnings.simplefilter("ignore")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # HiGHS prints at times, whatever its options.
    sys.path[:] = pickle.load(sys.stdin.buffer)
    import scipy.optimize  # noqa: F401

    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    reply: object = "ready"
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        reply = dict(solve(*requests.get()))  # So that the parent need not import the solver.


def _listen(requests: queue.SimpleQueue[Any]) -> None:
    """Pass the requests on. If the parent dies, end the process, even in the middle of a solve."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
