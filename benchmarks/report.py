"""How benchmarks show their figures: Markdown tables, and plots for the docs."""

from contextlib import contextmanager
from pathlib import Path

PLOTS = Path(__file__).parent.parent / "docs" / "plots"


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


@contextmanager
def plot(name):
    """Give axes to draw on, and save them as docs/plots/NAME.svg."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.grid(alpha=0.3)
    yield axes
    PLOTS.mkdir(exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(PLOTS / f"{name}.svg", metadata={"Date": None})
