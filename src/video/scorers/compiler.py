"""Turning a torch module into an ONNX file, with int8 weights if asked."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch

from zsar_base.errors import ZsarError, first_line


def compile_network(build: Callable[[], torch.nn.Module], example: np.ndarray, path: Path, *, int8: bool) -> None:
    """The result takes one item at a time, under the name `input`."""
    with _quiet():
        module = build().eval()
        try:
            program = torch.onnx.export(
                module,
                (torch.from_numpy(example[None]),),
                input_names=["input"],
                opset_version=20,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise ZsarError(f"this model cannot be compiled for the CPU: {first_line(error)}") from error
        assert program
        model = program.model_proto
        if int8:
            # Text loses too much from per-tensor scales, and is encoded only once, so it can afford blocks.
            _save_int8(model, path, all_in_blocks=example.ndim == 1)
        else:
            onnx.save(model, path, format="protobuf")


def _save_int8(model: onnx.ModelProto, path: Path, *, all_in_blocks: bool) -> None:
    """One activation scale per tensor is fastest, but the few huge activations inside a transformer's
    MLP swamp it. Products that narrow their input read those, and get a scale per 256 values instead."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    shapes = {weight.name: weight.dims for weight in model.graph.initializer}
    per_tensor = [
        node.name
        for node in model.graph.node
        if node.op_type == "MatMul" and (shape := shapes.get(node.input[1])) and shape[0] <= shape[-1]
    ]
    blocks = MatMulNBitsQuantizer(
        model,
        bits=8,
        block_size=256,
        is_symmetric=True,
        accuracy_level=4,  # int8 activations
        nodes_to_exclude=[] if all_in_blocks else per_tensor,
    )
    blocks.process()
    if all_in_blocks:
        onnx.save(blocks.model.model, path, format="protobuf")
        return
    quantize_dynamic(
        blocks.model.model,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # full range overflows on CPUs without VNNI
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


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
