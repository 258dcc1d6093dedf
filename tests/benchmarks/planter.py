"""Plants one fault, or several at once, in a model."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from fixtures import faults, recipes, schemes, truth

aten = torch.ops.aten


@torch.no_grad()
def output_db(reference, candidate, samples):
    outputs = [[model(*sample) for sample in samples] for model in (reference, candidate)]
    is_finite = truth.pooled(outputs[1]).isfinite().all()
    return truth.figures(*outputs)["sqnr_db"] if is_finite else -math.inf


def nodes_in(exported, name):
    def is_inside(node):
        paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
        return bool(paths) and paths[-1] in (name, f"narrow.{name}")

    return [node for node in exported.graph.nodes if is_inside(node)]


def layer_in(exported, name):
    def calls_it(node):
        return list(node.meta["nn_module_stack"].values())[-1][0].endswith(name)

    layers = (n for n in exported.graph.nodes if n.name.startswith(("linear", "conv2d")))
    return next(filter(calls_it, layers))


@dataclass
class Planted:
    reference: nn.Module
    candidate: torch.export.ExportedProgram
    causes: dict  # Of each node at fault.
    always_counts: bool = False  # Its harm does not show in the whole output's SQNR.


class Planter:
    """Has a method for each kind of fault, which returns None if the draw gives no such fault."""

    def __init__(self, model, samples, draw):
        self.model, self.samples, self.draw = model, samples, draw
        self.healthy = self.exported(recipes.pt2e(model, samples))
        self.calls = [(node, node.args) for node in self.healthy.graph.nodes]
        self.quantizers = faults.quantizers(self.healthy.graph)
        self.healthy_db = self.db(self.healthy)
        self.layers = [
            name
            for name, m in model.named_modules()
            if isinstance(m, (nn.Linear, nn.Conv2d)) and m.weight.shape[1] >= 8
        ]

    def exported(self, candidate):
        return torch.export.export(candidate, self.samples[0])

    def db(self, candidate, reference=None):
        candidate.graph_module.recompile()
        return output_db(reference or self.model, candidate.module(), self.samples)

    def restore(self):
        for node, args in self.calls:
            node.args = args

    def plant(self, kind):
        """A fault of this kind, if the one that is drawn costs the output 6 dB or more."""
        self.restore()
        fault = getattr(self, kind)()
        if fault is None or fault.always_counts:
            return fault
        return fault if self.db(fault.candidate, fault.reference) <= self.healthy_db - 6 else None

    def rescaled(self, causes):
        for node, cause in causes.items():
            bounds = (0.05, 0.3) if cause == "clipping" else (15, 60)
            faults.rescale(node, self.draw.uniform(*bounds))
        return Planted(self.model, self.healthy, {n.name: cause for n, cause in causes.items()})

    def clipping(self):
        return self.rescaled({self.draw.choice(self.quantizers): "clipping"})

    def resolution(self):
        return self.rescaled({self.draw.choice(self.quantizers): "resolution"})

    def several(self):
        nodes = self.draw.sample(self.quantizers, self.draw.choice((2, 3)))
        return self.rescaled({node: self.draw.choice(("clipping", "resolution")) for node in nodes})

    def shared(self):
        """Makes four quantizers coarse by as much as costs the output 9 dB for each."""

        def cost(factors):
            self.restore()
            for node, factor in factors.items():
                faults.rescale(node, factor)
            return self.healthy_db - self.db(self.healthy)

        factors = dict.fromkeys(self.draw.sample(self.quantizers, 4), 20)
        for node in [*factors] * 2:
            factors[node] *= 10 ** ((9 - cost({node: factors[node]})) / 20)
        if max(factors.values()) > 100:
            return None
        mended = min(cost(factors | {node: 1}) for node in factors)
        if cost(factors) - mended > 2.5:
            return None
        return Planted(self.model, self.healthy, {node.name: "shared" for node in factors})

    def uncalibrated(self):
        for node in self.quantizers:
            faults.uncalibrate(node)
        return Planted(self.model, self.healthy, {n.name: "uncalibrated" for n in self.quantizers})

    def scale_mismatch(self):
        node = self.draw.choice(self.quantizers)
        faults.mismatch(node, self.draw.uniform(2, 4) ** self.draw.choice((-1, 1)))
        return Planted(self.model, self.healthy, {node.name: "scale_mismatch"})

    def with_large_channel(self, edit):
        name = self.draw.choice(self.layers)
        model = edit(self.model, name, self.draw.randrange(2), self.draw.uniform(100, 400))
        return name, model, self.exported(recipes.pt2e(model, self.samples))

    def outlier_channels(self):
        name, model, exported = self.with_large_channel(faults.with_outlier)
        node = layer_in(exported, name).args[0].args[0]
        return Planted(model, exported, {node.name: "outlier_channels"})

    def requantized_weight(self, requantize, cause):
        name, model, exported = self.with_large_channel(faults.with_large_row)
        layer = layer_in(exported, f"{name}.0")
        requantize(exported, layer.args[1])
        return Planted(model, exported, {layer.name: cause})

    def per_tensor_weights(self):
        return self.requantized_weight(faults.per_tensor, "per_tensor_weights")

    def wrong_axis(self):
        return self.requantized_weight(faults.along_inputs, "wrong_axis")

    def bias_overflow(self):
        name = self.draw.choice(self.layers)
        model = faults.with_large_bias(self.model, name, self.samples[0])
        converted, name = recipes.pt2e(model, self.samples), f"{name}.0"
        exported = self.exported(
            faults.with_narrow_bias(converted, name, self.draw.uniform(0.1, 0.7))
        )
        return Planted(model, exported, {layer_in(exported, name).name: "bias_overflow"})

    def overflow(self):
        name = self.draw.choice(self.layers)
        model = faults.with_overflow(self.model, name, self.samples[0])
        exported = self.exported(schemes.Cast(model, torch.half))
        return Planted(model, exported, {layer_in(exported, name).name: "overflow"})

    def low_precision(self):
        name = self.draw.choice(self.layers)
        model = faults.with_offset(self.model, name, self.samples[0], self.draw.uniform(20, 60))
        exported = self.exported(schemes.Cast(model, torch.bfloat16))
        nodes = nodes_in(exported, f"{name}.1")
        return Planted(model, exported, {node.name: "low_precision" for node in nodes})

    def quantized_after(self, target, cause):
        """These models draw their samples anew, since the fault has only one place."""
        self.samples[:] = [tuple(map(torch.randn_like, sample)) for sample in self.samples]
        converted = recipes.pt2e(self.model, self.samples)
        exported = self.exported(faults.with_min_max_quantizer(converted, target, self.samples))
        (node,) = exported.graph.find_nodes(op="call_function", target=target)[-1].users
        return Planted(self.model, exported, {node.name: cause}, cause == "mixed_ranges")

    def mixed_ranges(self):
        return self.quantized_after(aten.cat.default, "mixed_ranges")

    def mask_in_range(self):
        return self.quantized_after(aten.add.Tensor, "mask_in_range")
