"""Time ``fbg check`` on a class of 60, with its default limits. The target is 3 minutes on 2 cores.

Half hand in UCB-N and half Exp3-SET. Among the 60 are 4 endless loops, 4 crashes, 4 syntax errors
and 2 that hoard memory; the others are the right and the faulty versions that the tests use.
"""

import argparse
import csv
import itertools
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDENTS = Path(__file__).parents[2] / "tests" / "support" / "students.py"
TARGET, PER_TASK = 180, 30
BROKEN = [
    *[("    def choose(self, context):\n        while True:\n            pass", "timeout")] * 2,
    *[("    def choose(self, context):\n        return 1 / 0", "failed")] * 2,
    *[("    def choose(self, context)", "error")] * 2,
    ("    hoard = [b'x' * 10**8 for _ in range(25)]", "memory"),
]


def hand_in(folder: Path, right: list[type], faulty: list[type]) -> list[str]:
    """Write one task's submissions, and return the result that each deserves."""
    kinds = [(each, "    pass", "passed") for each in right]
    kinds += [(each, "    pass", "failed") for each in faulty]
    chosen = list(itertools.islice(itertools.cycle(kinds), PER_TASK - len(BROKEN)))
    chosen += [(right[0], body, result) for body, result in BROKEN]
    folder.mkdir()
    for number, (base, body, _) in enumerate(chosen):
        text = f"{STUDENTS.read_text('utf-8')}\n\nclass Mine({base.__name__}):\n{body}\n"
        (folder / f"student{number:02}.py").write_text(text, "utf-8")
    return [result for _, _, result in chosen]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", default="2")
    workers = parser.parse_args().workers
    students = runpy.run_path(str(STUDENTS))
    wrong = 0
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as temporary:
        for number, (like, right) in enumerate(students["RIGHT"].items()):
            folder = Path(temporary, str(number))
            marks = Path(temporary, f"{number}.csv")
            deserved = hand_in(folder, right, list(students["SLIPS"][like]))
            command = [sys.executable, "-m", "fbg_agents", "check", str(folder), "--like", like]
            command += ["--class", "Mine", "--csv", str(marks), "--workers", workers]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            with marks.open(encoding="utf-8-sig", newline="") as file:
                for row, result in zip(csv.DictReader(file), deserved, strict=True):
                    if row["result"] != result:
                        wrong += 1
                        print(f"Should be {result}: {row}")
    seconds = time.perf_counter() - start
    used = os.times()
    print(
        f"{2 * PER_TASK} submissions on {workers} workers: {seconds:.0f} s (target {TARGET} s), "
        f"{used.children_user + used.children_system:.0f} CPU-s, {wrong} marked wrongly."
    )
    return int(wrong > 0 or seconds > TARGET)


if __name__ == "__main__":
    sys.exit(main())
