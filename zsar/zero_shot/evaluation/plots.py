"""An evaluation as one picture: accuracy by split, the paired differences, and the hardest classes."""

from zsar.zero_shot.evaluation.runs import Evaluation
from zsar_base.figures import figure_file
from zsar_base.files import PathLike

_HARDEST_CLASSES = 15


def plot_evaluation(evaluation: Evaluation, path: PathLike) -> None:
    """Draw accuracy by split, the paired differences and the hardest classes.

    Args:
        evaluation: What `evaluate` returned.
        path: A .png, .svg or .pdf file.

    Example:
        >>> zsar.plot_evaluation(zsar.evaluate("my-videos", protocol="all-class"), "results.png")
    """
    with figure_file(path, 15, 5) as figure:
        figure.suptitle(f"{evaluation.protocol} protocol, {len(evaluation.splits)} splits")
        methods, differences, classes = figure.subplots(1, 3)
        for method, result in evaluation.results.items():
            methods.barh(method, result.mean, color="#93c5fd")
            methods.plot(result.per_split, [method] * len(result.per_split), "|", color="#1e3a8a")
        methods.set(title="Mean, and each split", xlabel="%", xlim=(0, 100))
        for each in evaluation.comparisons:
            name = f"{each.method} − {each.baseline}"
            differences.plot([each.low, each.high], [name] * 2, color="#1e3a8a")
            differences.plot([each.difference], [name], "o", color="#1e3a8a")
        differences.axvline(0, color="0.7")
        differences.set(title="Paired differences, with 95% intervals", xlabel="points")
        hardest = sorted(evaluation.results["fused"].by_class.items(), key=lambda item: item[1])[:_HARDEST_CLASSES]
        classes.barh(*zip(*hardest, strict=True), color="#fdba74")
        classes.set(title="The hardest classes for fused", xlabel="%", xlim=(0, 100))
        for axes in (methods, differences, classes):
            axes.invert_yaxis()
