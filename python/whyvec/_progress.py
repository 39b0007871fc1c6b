"""Progress bars, on a terminal or in a notebook."""

import sys
import time

CELLS = 30


class Bars:
    """Shows nothing for a call that ends soon, and clears its line when the call lets go of it."""

    def __init__(self, wanted: bool | None) -> None:
        self.wanted = wanted
        self.start = time.monotonic()
        self.width = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self.wanted is None and time.monotonic() - self.start > 0.5:
            self.wanted = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        if not self.wanted:
            return
        filled = min(done, total) * CELLS // total if total else 0
        bar = f"{'█' * filled}{'░' * (CELLS - filled)} {100 * done // total:3}%" if total else str(done)
        self.draw(f"{stage:26} {bar}")

    def draw(self, line: str) -> None:
        print("\r" + line.ljust(self.width), end="" if line else "\r", file=sys.stderr, flush=True)
        self.width = len(line)

    def __del__(self) -> None:
        if self.width:
            self.draw("")
