"""The ablation tables of the skeleton and interaction models, one seed each.

Usage: ablations.py skeleton LIST LAYOUT | ablations.py cad120 FOLDER
"""

import sys
import tempfile

from zsar import hoi, skeleton

SKELETON_EPOCHS = 15
JOINTS = {"model": "agcn", "streams": ("joint",)}
SKELETON = {
    "PB-GCN: 4 parts, both signals": {},
    **{f"{parts} part{'s' * (parts > 1)}": {"parts": parts} for parts in (1, 2, 6)},
    **{f"{signal} alone": {"signals": (signal,)} for signal in ("positions", "relative", "displacements")},
    "shared weights": {"shared_weights": True},
    "merging across edges": {"across_edges": True},
    "AGCN joints: all three graphs": JOINTS,
    "without the fixed graph": JOINTS | {"graphs": ("learned", "sample")},
    "without the learned graph": JOINTS | {"graphs": ("fixed", "sample")},
    "without the per-sample graph": JOINTS | {"graphs": ("fixed", "learned")},
    "ST-GCN with its mask": JOINTS | {"graphs": ("mask",)},
}
CAD120 = {
    "the default": {},
    "no graph": {"graph": "none"},
    "constant graph": {"graph": "constant"},
    "no adjacency loss": {"adjacency_loss": False},
    **{f"{rounds} round{'s' * (rounds > 1)}": {"rounds": rounds} for rounds in (1, 2, 4)},
    "summed messages": {"message": "sum"},
}


def skeleton_rows(clips, layout):
    for name, settings in SKELETON.items():
        with tempfile.TemporaryDirectory() as model:
            skeleton.train(
                clips,
                model,
                layout=layout,
                recipe=skeleton.Recipe(**{"model": "pbgcn", "epochs": SKELETON_EPOCHS} | settings),
            )
            yield name, skeleton.evaluate(model, clips).accuracy


def cad120_rows(folder):
    runs = {name: {"recipe": hoi.GpnnRecipe(**settings)} for name, settings in CAD120.items()}
    for name, options in (runs | {"anticipation": {"anticipate": True}}).items():
        scores = hoi.evaluate_cad120(folder, **options)
        yield name, scores.sub_activity_f1, scores.affordance_f1, scores.link_accuracy


if __name__ == "__main__":
    for name, *figures in {"skeleton": skeleton_rows, "cad120": cad120_rows}[sys.argv[1]](*sys.argv[2:]):
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)
