"""The project's performance targets. Each part records its figures, and a run ends with one table of them."""

from collections import defaultdict
from dataclasses import dataclass

from bench.report import table


@dataclass(frozen=True)
class Target:
    work: str
    goal: float
    form: str = "{:.2f}×"
    at_most: bool = False  # A lower figure is better.
    timed: bool = True  # The figure compares whyvec's time with a peer's.
    command: str = ""  # What measures it, if ./dev bench does not.

    def merit(self, value: float) -> float:
        return -value if self.at_most else value


UNFILTERED = Target("Unfiltered search, against the fastest peer", 2)
FILTERED_MEAN = Target("Filtered search, geometric mean", 10)
FILTERED_EACH = Target("Filtered search, each workload", 3)
RECALL = Target("Recall in those searches", 0.95, "{:.3f}", timed=False)
SMALL = Target("`small`, each operation", 1, timed=False)
REASONS = Target("Reasons for the top 10", 0.5, "{:.2f} of a product's time", at_most=True)
PAIRS = Target("Pair explanations", 5)
EXEMPLARS = Target("Exemplars", 3)
TRAINING = Target("SAE training, to equal held-out error", 8)
BUILD = Target("Whole build, against HNSW32 alone", 2)
MEMORY = Target("A build's private memory", 1, "{:.2f} of the budget", at_most=True, timed=False)
WRITES = Target("Durable writes in batches, merges included", 20_000, "{:,.0f} a second", timed=False)
WRITES_RATIO = Target("Durable writes, against the fastest database", 1)
DISK = Target("Disk at 384 dimensions", 1.7, "{:.2f} times the vectors", at_most=True, timed=False)

ROWS = (
    *(UNFILTERED, FILTERED_MEAN, FILTERED_EACH, RECALL, SMALL, REASONS, PAIRS, EXEMPLARS, TRAINING),
    *(BUILD, MEMORY, WRITES, WRITES_RATIO, DISK),
    Target("Hybrid search", 2, command="./dev keywords"),
    Target("Embedding photos and text", 2, command="./dev embedding"),
    Target("GPU: filtered batches", 3, command="./dev pack-gpu"),
    Target("GPU: training", 2, command="./dev pack-gpu"),
)


@dataclass
class Figure:
    value: float
    source: str


_figures: defaultdict[Target, dict[str, Figure]] = defaultdict(dict)  # The worst of each set.
_absences: list[str] = []


def record(row: Target, name: str, value: float, case: str = "") -> None:
    """Notes a figure of the set `name`, which keeps its worst. On `small`, ratios of times go to the row SMALL."""
    if name == "small" and row.timed:
        record(SMALL, name, 1 / value if row.at_most else value, f"{row.work}: {case}" if case else row.work)
    elif name not in _figures[row] or row.merit(value) < row.merit(_figures[row][name].value):
        _figures[row][name] = Figure(value, f"`{name}` ({case})" if case else f"`{name}`")


def absent(peer: str, name: str, reason: str) -> None:
    """Says that a peer did not run on the set `name`, now and again under the table."""
    if (line := f"Not run on `{name}`: {peer}, because {reason}.") not in _absences:
        _absences.append(line)
        print(f"\n{line}", flush=True)


def cells(row: Target) -> list[str]:
    goal = f"{'at most ' * row.at_most}{row.form.format(row.goal)}"
    figures = sorted(_figures[row].values(), key=lambda figure: row.merit(figure.value))
    if not figures:
        return [row.work, goal, "", "", "", f"see `{row.command}`" if row.command else "not measured in this run"]
    worst, best = (f"{row.form.format(figure.value)} on {figure.source}" for figure in (figures[0], figures[-1]))
    met = row.merit(figures[0].value) >= row.merit(row.goal)
    return [row.work, goal, str(len(figures)), worst, best if len(figures) > 1 else "", "yes" if met else "**no**"]


def report() -> None:
    table("Targets", ("Work", "Target", "Sets", "Worst set", "Best set", "Met"), map(cells, ROWS))
    for line in _absences:
        print(f"\n{line}")
