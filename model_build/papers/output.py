"""The output folder: figures as PNG, and tables as CSV and together in tables.md."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from upright.arrays import Floats

Row = Mapping[str, str | float]
Curves = Mapping[str, tuple[Floats, Floats]]
"""By name: the false-positive rate, rising, and the share of faces found."""


class OutputFolder:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._page = "# The papers' experiments\n"

    def table(self, name: str, title: str, rows: Sequence[Row]) -> None:
        with (self.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(_cell, row.values()) for row in rows)]
        text = f"\n## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)
        print(text, end="", flush=True)
        self._page += text
        (self.folder / "tables.md").write_text(self._page, encoding="utf-8")

    def facts(self, name: str, title: str, facts: Row) -> None:
        self.table(name, title, [{"quantity": key, "value": value} for key, value in facts.items()])

    @contextmanager
    def figure(
        self, name: str, columns: int = 1, rows: int = 1, inches: tuple[float, float] = (4.6, 3.5)
    ) -> Iterator[list[Axes]]:
        """Panels of `inches` each, row by row, saved on leaving."""
        figure = Figure((inches[0] * columns, inches[1] * rows), layout="constrained")
        panels = list(figure.subplots(rows, columns, squeeze=False).flat)
        yield panels
        for axes in panels:
            if axes.lines:
                axes.grid(alpha=0.3)
            else:
                axes.set_axis_off()
            if axes.get_legend_handles_labels()[0]:
                axes.legend(fontsize="small")
        figure.savefig(self.folder / f"{name}.png", dpi=80)


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1e3 else f"{value:.4g}"


def draw_roc(axes: Axes, title: str, curves: Curves, span: tuple[float, float]) -> None:
    for name, (false, found) in curves.items():
        axes.plot(false, found, label=name, drawstyle="steps-post")
    axes.set(title=title, xscale="log", xlim=span, ylim=(0, 1))
    axes.set(xlabel="false positives a window", ylabel="faces found")


def found_at(curve: tuple[Floats, Floats], rate: float) -> float:
    """The share of faces found with at most this rate of false positives."""
    return float(curve[1][curve[0] <= rate].max(initial=0))


def found_columns(curve: tuple[Floats, Floats], rates: Sequence[float]) -> dict[str, float]:
    return {f"found at {rate:g} false": found_at(curve, rate) for rate in rates}
