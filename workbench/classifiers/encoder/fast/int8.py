"""A layer's matrix products in 8-bit integers, through ONNX Runtime's CPU kernels.

Activations are scaled afresh in each call. Given one chain at a time, a chain's result
therefore never depends on its neighbours. A few huge values would leave the rest little of the
8 bits, so channels and tokens that have them are first scaled down.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from workbench.classifiers.encoder.fast.layer import side_by_side
from workbench.classifiers.encoder.fast.parts import Affine, LayerParts

_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits, which full 8-bit weights would overflow.
_LARGEST_WEIGHT = 63
_DEEPEST_GELU = 0.17

onnxruntime.disable_telemetry_events()


def channel_scales(network: Any, sample: list[int]) -> Iterator[tuple[Tensor, Tensor]]:
    """For each layer, how far the channels stand out before its attention and its feed-forward.

    The weights take on half of it, as in SmoothQuant (Xiao et al. 2023). The same channels stand
    out in every text, so one sample will do.
    """
    scales = []

    def measure(module: Any, inputs: tuple[Tensor]) -> None:
        largest = inputs[0][0].abs().amax(0)
        ratio = (largest / largest.median().clamp(min=1e-12)).clamp(min=1)
        # Rounded, so that no machine's float32 noise changes the result.
        scales.append(2 ** (ratio.log2().round() / 2))

    with ExitStack() as hooks:
        for layer in network.base_model.encoder.layer:
            for module in (layer.attention, layer.intermediate):
                hooks.enter_context(module.register_forward_pre_hook(measure))
        network(input_ids=torch.tensor([sample]))
    return zip(scales[::2], scales[1::2], strict=True)


class Int8Kernels:
    def __init__(self, parts: LayerParts, scales: tuple[Tensor, Tensor]) -> None:
        graph = _Graph()
        projected = graph.linear_by_channel("states", side_by_side(parts), scales[0])
        self._project = graph.session(["states"], projected)
        graph = _Graph()
        merged = graph.linear("attended", parts.merge)
        states = graph.add_and_norm(merged, "states", parts.first_norm, parts.epsilon)
        widened = graph.fused("Gelu", [graph.linear_by_channel(states, parts.up, scales[1])])
        fed = graph.linear_by_token(widened, parts.down)
        output = graph.add_and_norm(fed, states, parts.second_norm, parts.epsilon)
        self._finish = graph.session(["states", "attended"], output)

    def project(self, states: Tensor) -> Tensor:
        return torch.from_numpy(self._project.run(None, {"states": states.numpy()})[0])

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        inputs = {"states": states.numpy(), "attended": attended.numpy()}
        return torch.from_numpy(self._finish.run(None, inputs)[0])


class _Graph:
    """Each method adds to the graph, and returns the name of the value that it adds."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def linear(self, source: str, affine: Affine) -> str:
        weight, bias = affine
        scales = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        rounded = (weight / scales[:, None]).round_().to(torch.int8).T
        inputs = [source, self._constant(rounded), self._constant(scales), "", self._constant(bias)]
        return self.fused("DynamicQuantizeMatMul", inputs)

    def linear_by_channel(self, source: str, affine: Affine, scales: Tensor) -> str:
        evened = self._node("Mul", [source, self._constant(1 / scales)])
        return self.linear(evened, (affine[0] * scales, affine[1]))

    def linear_by_token(self, source: str, affine: Affine) -> str:
        largest = self._node("ReduceMax", [source], axes=[2])
        largest = self._node("Max", [largest, self._constant(torch.tensor([_DEEPEST_GELU]))])
        evened = self._node("Mul", [source, self._node("Reciprocal", [largest])])
        product = self.linear(evened, (affine[0], torch.zeros_like(affine[1])))
        return self._node("Add", [self._node("Mul", [product, largest]), self._constant(affine[1])])

    def add_and_norm(self, first: str, second: str, norm: Affine, epsilon: float) -> str:
        inputs = [first, second, *map(self._constant, norm)]
        return self.fused("SkipLayerNormalization", inputs, epsilon=epsilon)

    def fused(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        return self._node(operator, inputs, domain=_FUSED, **attributes)

    def session(self, inputs: list[str], output: str) -> Any:
        *sources, result = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3)
            for name in [*inputs, output]
        )
        model = helper.make_model(
            helper.make_graph(self._nodes, "layer", sources, [result], self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Each of the many sessions would keep an arena of its own, cold by its next turn.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, tensor: Tensor) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(tensor.detach().contiguous().numpy(), name))
        return name
