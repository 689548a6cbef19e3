"""Convolutions in 8-bit integers, of which the networks are rebuilt.

ONNX Runtime's own quantiser gives a tensor one scale, and returns to floats in the slow memory
order round every activation function. Here each channel has its own scale, which costs nothing
because it is folded into the weights on either side, and channels stay last throughout.
"""

from collections import deque
from collections.abc import Mapping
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

ONE = np.float32(1)
MIDDLE = np.uint8(128)
BOTTOM = np.uint8(0)
# Without VNNI, x86 sums pairs of products in 16 bits, and 2 * 255 * 64 is the most that fits.
_LARGEST_WEIGHT = 64
# ONNX Runtime's fast kernels need channels in multiples of 8, or the 4 of a picture.
_PADDED_CHANNELS = {3: 4, 12: 16}


@dataclass(frozen=True)
class Convolution:
    weights: Floats  # (out, in / groups, height, width)
    bias: Floats
    options: dict[str, Any]
    input: str
    output: str


@dataclass(frozen=True)
class Bytes:
    """A uint8 tensor (1, h, w, channels) that stands for `(value - zero) * steps`."""

    name: str
    steps: Floats
    means: Floats
    zero: np.uint8 = MIDDLE

    @property
    def operand(self) -> tuple[str, np.float32, np.uint8]:
        return self.name, ONE, self.zero


def convolutions(graph: GraphEditor) -> deque[Convolution]:
    """The published model's, in order, each with the bias that follows it."""
    layers: deque[Convolution] = deque()
    nodes = (node for node in graph.original_nodes if node.op_type != "Identity")
    for node, following in pairwise(nodes):
        if node.op_type in ("Conv", "ConvTranspose"):
            weights = graph.constant(node.input[1])
            biased = following.op_type == "Add"
            bias = graph.constant(following.input[1]) if biased else np.zeros(len(weights), "f")
            options = {option.name: helper.get_attribute_value(option) for option in node.attribute}
            output = following.output[0] if biased else node.output[0]
            layers.append(Convolution(weights, bias.ravel(), options, node.input[0], output))
    return layers


def convolve(
    graph: GraphEditor,
    tensor: Bytes,
    layer: Convolution,
    steps: Floats,
    means: Floats,
    zero: np.uint8 = MIDDLE,
    gains: str | None = None,
) -> Bytes:
    """`gains` names a tensor that multiplies each channel of the result."""
    weights, scales, bias = rounded(layer, tensor)
    whole_bias = np.rint(bias / scales).astype(np.int32)
    outs, ins = ((0, _PADDED_CHANNELS.get(count, count) - count) for count in weights.shape[:2])
    weights, whole_bias = np.pad(weights, [outs, ins, (0, 0), (0, 0)]), np.pad(whole_bias, outs)
    ratios = np.pad(scales / steps, outs, "edge")
    gained = graph.add("Mul", gains, ratios) if gains else ratios
    operands = *tensor.operand, weights, gained, np.int8(0), ONE, zero, whole_bias
    name = graph.add("runtime.QLinearConv", *operands, channels_last=1, **layer.options)
    return Bytes(name, steps, means, zero)


def rectify(
    graph: GraphEditor, activations: Activations, tensor: Bytes, layer: Convolution
) -> Bytes:
    """A convolution and its ReLU, which is to saturate at a zero point of 0."""
    reach, means = activations[graph.next_output(layer.output, "Relu")]
    copies = len(layer.weights) // len(reach)
    steps = steps_for(np.tile(reach, copies), 255)
    return convolve(graph, tensor, layer, steps, np.tile(means, copies), BOTTOM)


def excitation(
    graph: GraphEditor, tensor: Bytes, squeeze: Convolution, excite: Convolution, slope: float
) -> str:
    """Squeeze-and-excitation's gate for each channel, (channels,), from the tensor's means."""
    operands = *tensor.operand, ONE, tensor.zero
    means = graph.add("runtime.QLinearGlobalAveragePool", *operands, channels_last=1)
    gate = graph.add("Flatten", graph.add("DequantizeLinear", means, ONE, tensor.zero))
    weights = squeeze.weights[:, :, 0, 0] * tensor.steps
    gate = graph.add("Relu", graph.add("Gemm", gate, weights.T, squeeze.bias))
    gate = graph.add("Gemm", gate, excite.weights[:, :, 0, 0].T, excite.bias)
    return graph.add("Squeeze", graph.add("HardSigmoid", gate, alpha=slope, beta=0.5), axes=[0])


def steps_for(reach: Floats, levels: int) -> Floats:
    """Most of the way from one scale for all channels to one for each.

    Not all of it, for what a fine step gains, the next layer's weights lose (as in SmoothQuant).
    """
    widest = reach.max()
    return np.asarray(widest * np.maximum(reach / widest, 0.01) ** 0.75 / levels, np.float32)


def rounded(layer: Convolution, tensor: Bytes) -> tuple[NDArray[np.int8], Floats, Floats]:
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
    whole = np.rint(kernels if kernels.shape[2] == 1 else kernels.cumsum(axis=2))
    whole[:, :, 1:] = np.diff(whole)
    whole = whole.reshape(exact.shape).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    lost = ((exact - whole) * (tensor.means / tensor.steps).reshape(by_input)).sum(axis=(1, 2, 3))
    return whole.astype(np.int8), scales, (layer.bias + lost * scales).astype(np.float32)
