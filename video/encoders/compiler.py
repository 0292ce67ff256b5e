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
            if not int8:
                onnx.save(program.model_proto, path, format="protobuf")
            elif example.ndim == 1:
                _save_text_int8(program.model_proto, path)
            else:
                _save_image_int8(program.model_proto, path)
        except EncodeError as error:
            raise ZsarError("this model is too large for the CPU: a compiled network holds at most 2 GB") from error


def _save_text_int8(model: onnx.ModelProto, path: Path) -> None:
    """Each block of 256 activations has its own scale. That is slow, but text needs it, and is encoded only once."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    int8_activations = 4
    blocks = MatMulNBitsQuantizer(model, bits=8, block_size=256, is_symmetric=True, accuracy_level=int8_activations)
    blocks.process()
    onnx.save(blocks.model.model, path, format="protobuf")


def _save_image_int8(model: onnx.ModelProto, path: Path) -> None:
    """All the activations that enter a matrix product share one scale, which is twice as fast as blocks."""
    from onnxruntime.quantization import quantize_dynamic

    _level_rows(model.graph)
    quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # full range overflows on CPUs without VNNI
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _level_rows(graph: onnx.GraphProto) -> None:
    """Give each token its own int8 scale in the second layer of every transformer MLP.

    A few tokens have huge activations there, and a shared scale would round all the others to zero. So x W becomes
    s ((x / s) W), where s is the range of each row of x. Those layers are the ones with fewer outputs than inputs.
    """
    narrowing = {
        weight.name for weight in graph.initializer if len(weight.dims) == 2 and weight.dims[0] > weight.dims[1]
    }
    nodes = [
        make_node("Constant", [], ["last_axis"], value_ints=[-1]),
        make_node("Constant", [], ["least_range"], value_float=1e-2),
    ]
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in narrowing:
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
