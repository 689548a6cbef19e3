"""The backbone that both PP-OCRv6 networks share, rebuilt in 8-bit integers.

ONNX Runtime's own quantiser gives a tensor one scale, and returns to floats in the slow memory
order round every activation function. Here each channel has its own scale, which costs nothing
because it is folded into the weights on either side, and channels stay last throughout.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from pagehound.words.networks.graph_editor import GraphEditor

Floats = NDArray[np.float32]
Activations = Mapping[str, Floats]
"""By tensor name, (2, channels): the magnitude that each channel reaches, and its mean."""

# Without VNNI, x86 sums pairs of products in 16 bits, and 2 * 255 * 64 is the most that fits.
_LARGEST_WEIGHT = 64
_LEAST_GELU = -0.17
_ONE = np.float32(1)
_MIDDLE = np.uint8(128)
_BOTTOM = np.uint8(0)


@dataclass(frozen=True)
class _Convolution:
    weights: Floats  # (out, in / groups, height, width)
    bias: Floats
    options: dict[str, Any]
    input: str
    output: str


@dataclass(frozen=True)
class _Bytes:
    """A uint8 tensor (1, h, w, channels) that stands for `(value - zero) * steps`."""

    name: str
    steps: Floats
    means: Floats
    zero: np.uint8 = _MIDDLE

    @property
    def operand(self) -> tuple[str, np.float32, np.uint8]:
        return self.name, _ONE, self.zero


def quantise_backbone(graph: GraphEditor, activations: Activations) -> None:
    """Feed the rest of the network from an 8-bit backbone, in place of the float one."""
    layers = _convolutions(graph)
    tensor = _stem(graph, activations, layers)
    for depthwise in layers:
        if depthwise.options["group"] == 1:
            return
        expand = next(layers)
        gate = None
        if len(expand.weights) < len(depthwise.weights):
            gate, expand = (expand, next(layers)), next(layers)
        project = next(layers)
        tensor, output = _block(graph, activations, tensor, depthwise, gate, expand, project)
        floats = graph.add("Mul", graph.add("DequantizeLinear", *tensor.operand), tensor.steps)
        graph.replace(output, graph.add("Transpose", floats, perm=[0, 3, 1, 2]))


def _convolutions(graph: GraphEditor) -> Iterator[_Convolution]:
    for node, following in pairwise(graph.original_nodes):
        if node.op_type == "Conv":
            weights = graph.constant(node.input[1])
            biased = following.op_type == "Add"
            bias = graph.constant(following.input[1]) if biased else np.zeros(len(weights), "f")
            options = {option.name: helper.get_attribute_value(option) for option in node.attribute}
            yield _Convolution(weights, bias.ravel(), options, node.input[0], following.output[0])


def _stem(graph: GraphEditor, activations: Activations, layers: Iterator[_Convolution]) -> _Bytes:
    first, narrow, widen, merge, last = (next(layers) for _ in range(5))

    def rectified(tensor: _Bytes, layer: _Convolution) -> _Bytes:
        # Saturating at a zero point of 0 is the ReLU.
        reach, means = activations[_after(graph, layer, "Relu")]
        return _convolve(graph, tensor, layer, _steps(reach, 255), means, _BOTTOM)

    image = _Bytes("image", np.full(3, 1 / 127.5, np.float32), np.zeros(3, np.float32))
    trunk = rectified(image, first)
    branch = rectified(rectified(trunk, narrow), widen)
    pooled = graph.add("runtime.NhwcMaxPool", trunk.name, kernel_shape=[2, 2], pads=[0, 0, 1, 1])
    both = graph.add("Concat", pooled, branch.name, axis=3)
    steps, means = np.hstack([(trunk.steps, trunk.means), (branch.steps, branch.means)])
    joined = _Bytes(both, steps, means, _BOTTOM)
    return rectified(rectified(joined, merge), last)


def _block(
    graph: GraphEditor,
    activations: Activations,
    tensor: _Bytes,
    depthwise: _Convolution,
    gate: tuple[_Convolution, _Convolution] | None,
    expand: _Convolution,
    project: _Convolution,
) -> tuple[_Bytes, str]:
    """One block, and the name of the float tensor that it stands in for."""
    residual = depthwise.options["strides"] == [1, 1]
    output = _after(graph, project, "Add") if residual else project.output
    reach, means = activations[expand.input]
    output_reach, output_means = activations[output]
    if residual:
        reach = np.maximum.reduce([reach, activations[project.output][0], output_reach])
    steps = _steps(reach, 127)
    if gate:
        ungated_reach, ungated_means = activations[depthwise.output]
        ungated = _convolve(graph, tensor, depthwise, _steps(ungated_reach, 127), ungated_means)
        mixed = _Bytes(_squeeze_and_excite(graph, ungated, *gate, steps), steps, means)
    else:
        mixed = _convolve(graph, tensor, depthwise, steps, means)

    weights, scales, bias = _round(expand, mixed)
    operands = mixed.name, weights[:, :, 0, 0].T, _ONE, scales, mixed.zero, "", bias
    hidden = graph.add("runtime.Gelu", graph.add("runtime.MatMulIntegerToFloat", *operands))
    # One scale for all channels here, since rescaling the widest tensor would take another pass.
    hidden_reach, hidden_means = activations[project.input]
    step = np.float32((hidden_reach.max() - _LEAST_GELU) / 254)
    zero = np.uint8(np.ceil(-_LEAST_GELU / step))
    hidden = graph.add("QuantizeLinear", hidden, step, zero)
    widened = _Bytes(hidden, np.full_like(hidden_means, step), hidden_means, zero)
    if not residual:
        return _convolve(graph, widened, project, _steps(output_reach, 127), output_means), output
    change = _convolve(graph, widened, project, steps, output_means - means)
    total = graph.add("runtime.QLinearAdd", *mixed.operand, *change.operand, _ONE, _MIDDLE)
    return _Bytes(total, steps, output_means), output


def _squeeze_and_excite(
    graph: GraphEditor, tensor: _Bytes, squeeze: _Convolution, excite: _Convolution, steps: Floats
) -> str:
    floats = graph.add("DequantizeLinear", *tensor.operand)
    operands = *tensor.operand, _ONE, tensor.zero
    means = graph.add("runtime.QLinearGlobalAveragePool", *operands, channels_last=1)
    gate = graph.add("Flatten", graph.add("DequantizeLinear", means, _ONE, tensor.zero))
    weights = squeeze.weights[:, :, 0, 0] * tensor.steps
    gate = graph.add("Relu", graph.add("Gemm", gate, weights.T, squeeze.bias))
    gate = graph.add("Gemm", gate, excite.weights[:, :, 0, 0].T, excite.bias)
    gate = graph.add("HardSigmoid", gate, alpha=1 / 6, beta=0.5)
    gated = graph.add("Mul", floats, graph.add("Mul", gate, tensor.steps / steps))
    return graph.add("QuantizeLinear", gated, _ONE, _MIDDLE)


def _convolve(
    graph: GraphEditor,
    tensor: _Bytes,
    layer: _Convolution,
    steps: Floats,
    means: Floats,
    zero: np.uint8 = _MIDDLE,
) -> _Bytes:
    weights, scales, bias = _round(layer, tensor)
    whole_bias = np.rint(bias / scales).astype(np.int32)
    operands = *tensor.operand, weights, scales / steps, np.int8(0), _ONE, zero, whole_bias
    name = graph.add("runtime.QLinearConv", *operands, channels_last=1, **layer.options)
    return _Bytes(name, steps, means, zero)


def _steps(reach: Floats, levels: int) -> Floats:
    """Most of the way from one scale for all channels to one for each.

    Not all of it, for what a fine step gains, the next layer's weights lose (as in SmoothQuant).
    """
    widest = reach.max()
    return np.asarray(widest * np.maximum(reach / widest, 0.01) ** 0.75 / levels, np.float32)


def _round(layer: _Convolution, tensor: _Bytes) -> tuple[NDArray[np.int8], Floats, Floats]:
    """A layer's weights as integers, a scale for each output channel, and a bias to match.

    The networks are most sensitive to a wrong response to flat paper. So rounding errors are
    carried from each tap of a kernel to the next, and the bias makes up for their mean effect.
    """
    by_input = (-1, 1, 1, 1) if layer.options["group"] > 1 else (1, -1, 1, 1)
    weights = layer.weights * tensor.steps.reshape(by_input)
    # The floor keeps the bias of a channel whose weights have died within 32 bits.
    scales = np.maximum(np.abs(weights).max(axis=(1, 2, 3)) / _LARGEST_WEIGHT, np.float32(1e-7))
    exact = weights / scales[:, None, None, None]
    # The three colours are nearly equal too, so they count as taps of one kernel.
    kernels = exact.reshape(len(exact), 1 if tensor.name == "image" else exact.shape[1], -1)
    whole = np.diff(np.rint(kernels.cumsum(axis=2)), prepend=0).reshape(exact.shape)
    whole = whole.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    lost = ((exact - whole) * (tensor.means / tensor.steps).reshape(by_input)).sum(axis=(1, 2, 3))
    return whole.astype(np.int8), scales, (layer.bias + lost * scales).astype(np.float32)


def _after(graph: GraphEditor, layer: _Convolution, operator: str) -> str:
    """The output of the first such operator that follows a layer."""
    nodes = graph.original_nodes
    position = next(i for i, node in enumerate(nodes) if node.output[0] == layer.output)
    return str(next(node for node in nodes[position + 1 :] if node.op_type == operator).output[0])
