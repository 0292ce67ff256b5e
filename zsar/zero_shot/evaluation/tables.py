"""An evaluation's figures as text, for a terminal, a README or a paper."""

from collections.abc import Mapping, Sequence

from zsar.zero_shot.evaluation.metrics import Comparison, MethodResult

Table = list[dict[str, str]]

# Every cell is a number or one of zsar's own names, so these are all that LaTeX could misread.
_LATEX = str.maketrans({"_": r"\_", "%": r"\%", "±": r"$\pm$"})


def tables_of(results: Mapping[str, MethodResult], comparisons: Sequence[Comparison]) -> list[Table]:
    """The accuracies, and the paired differences if there are any."""
    accuracies = [
        {"method": method, "mean ± std": f"{result.mean:.1f} ± {result.std:.1f}"}
        | {name: f"{value:.1f}" for name, value in result.row().items() if name not in ("mean", "std")}
        for method, result in results.items()
    ]
    differences = [
        {
            "paired difference": f"{each.method} - {each.baseline}",
            "points per class": f"{each.difference:+.1f}",
            "95% interval": f"{each.low:+.1f} to {each.high:+.1f}",
        }
        for each in comparisons
    ]
    return [accuracies, differences] if differences else [accuracies]


def as_markdown(table: Table) -> str:
    header, *rows = _lines(table)
    alignment = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, alignment, *rows))


def as_latex(table: Table) -> str:
    """It needs no package."""
    header, *rows = (" & ".join(cells).translate(_LATEX) + r" \\" for cells in _lines(table))
    columns = "l" + "r" * header.count("&")
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )


def _lines(table: Table) -> list[list[str]]:
    columns = list(dict.fromkeys(column for row in table for column in row))
    return [columns, *([row.get(column, "") for column in columns] for row in table)]
