"""Turning a torch module into an ONNX file, with int8 weights if asked."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import EncodeError
from onnx.helper import make_node

from zsar_base.errors import ZsarError, first_line, is_program_fault

# The exporter's state is process-wide, and so are the settings that `_quiet` changes and restores.
_one_at_a_time = threading.Lock()


def compile_network(
    build: Callable[[], torch.nn.Module], example: np.ndarray, path: Path, *, int8: bool, any_size: bool = False
) -> None:
    """The result takes one item at a time, under the name `input`. With `any_size`, its height and width are free."""
    with _one_at_a_time, _quiet():
        module = build().eval()
        try:
            program = torch.onnx.export(
                module,
                (torch.from_numpy(example[None]),),
                input_names=["input"],
                dynamic_shapes=(dict.fromkeys((1, 2), torch.export.Dim.AUTO),) if any_size else None,
                opset_version=20,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            if is_program_fault(error):
                raise
            raise ZsarError(f"this model cannot be compiled for the CPU: {first_line(error)}") from error
        assert program
        try:
            if int8:
                _save_int8(program.model_proto, path, is_text=example.ndim == 1)
            else:
                onnx.save(program.model_proto, path, format="protobuf")
        except EncodeError as error:
            raise ZsarError("this model is too large for the CPU: a compiled network holds at most 2 GB") from error


def _save_int8(model: onnx.ModelProto, path: Path, *, is_text: bool) -> None:
    """All the activations that enter a matrix product share one scale, which is twice as fast as one for each block.

    A few tokens have huge activations, and would round all the others to zero. In a picture that is so in the second
    layer of every MLP, which has fewer outputs than inputs. Text has to be more exact, so it is levelled everywhere.
    """
    from onnxruntime.quantization import quantize_dynamic

    matrices = [weight for weight in model.graph.initializer if len(weight.dims) == 2]
    _level_rows(model.graph, {weight.name for weight in matrices if is_text or weight.dims[0] > weight.dims[1]})
    quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # full range overflows on CPUs without VNNI
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _level_rows(graph: onnx.GraphProto, weights: set[str]) -> None:
    """Give each token its own int8 scale before these weights: x W becomes s ((x / s) W), with s each row's range."""
    nodes = [
        make_node("Constant", [], ["last_axis"], value_ints=[-1]),
        make_node("Constant", [], ["least_range"], value_float=1e-2),
    ]
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (x, weight), (y,) = node.input, node.output
        nodes += [
            make_node("ReduceMax", [x, "last_axis"], [f"{y}.max"]),
            make_node("ReduceMin", [x, "last_axis"], [f"{y}.min"]),
            make_node("Sub", [f"{y}.max", f"{y}.min"], [f"{y}.range"]),
            make_node("Max", [f"{y}.range", "least_range"], [f"{y}.s"]),
            make_node("Div", [x, f"{y}.s"], [f"{y}.level"]),
            make_node("MatMul", [f"{y}.level", weight], [f"{y}.product"], node.name),
            make_node("Mul", [f"{y}.product", f"{y}.s"], [y]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser log notes meant for their own developers."""
    root = logging.getLogger()
    disabled, handlers, level = logging.root.manager.disable, root.handlers[:], root.level
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        root.handlers[:] = handlers  # importing the quantiser configures the root logger
        root.setLevel(level)
