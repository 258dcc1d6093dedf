"""Precision and recall of matching, under known random edits.

    cd tests && python -m benchmarks.matching FOLDER

Each operator carries a serial number in its stack trace, which survives every edit and which no
matcher reads. A match is right where the numbers agree.
"""

import copy
import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

import torch
import transformers as hf
from torch.ao.ns.fx import graph_matcher

from benchmarks import program
from benchmarks.hub import FirstOutput
from fixtures import networks, recipes

aten = torch.ops.aten
TEXT = networks.transformer_sizes(layers=3, width=32)
VISION = {key: value for key, value in TEXT.items() if key != "vocab_size"}
STAGES = {"hidden_sizes": [16, 32, 48, 64], "depths": [2, 2, 2, 2]}
ARCHITECTURES = {
    "BERT": hf.BertConfig(**TEXT),
    "DistilBERT": hf.DistilBertConfig(vocab_size=100, dim=32, n_heads=2, n_layers=3, hidden_dim=64),
    "GPT-2": hf.GPT2Config(vocab_size=100, n_embd=32, n_head=2, n_layer=3, use_cache=False),
    "Llama": hf.LlamaConfig(**TEXT, use_cache=False),
    "GPT-NeoX": hf.GPTNeoXConfig(**TEXT, use_cache=False),
    "ViT": hf.ViTConfig(**VISION, image_size=64),
    "Swin": hf.SwinConfig(
        image_size=64, embed_dim=12, depths=[2, 2], num_heads=[2, 2], window_size=4
    ),
    "ResNet": hf.ResNetConfig(embedding_size=16, **STAGES),
    "RegNet": hf.RegNetConfig(groups_width=8, **STAGES),
    "ConvNeXt": hf.ConvNextConfig(**STAGES),
    "MobileNetV2": hf.MobileNetV2Config(depth_multiplier=0.35),
}
EDITS = [(), ("fuse", "decompose"), ("quantize",)]  # Each after rename, insert, remove and swap.
REMOVABLE = ("relu", "gelu", "silu", "sigmoid", "hardtanh", "layer_norm", "dropout")
MATCHERS = ("Twinlens", "Numeric Suite", "Equal names")


def operator(node):
    return str(node.target).split(".")[1].rstrip("_") if "aten." in str(node.target) else ""


def varying(graph):
    """The operators whose tensor depends on the input, which comes last, and reaches the output."""
    reached = {graph.find_nodes(op="placeholder")[-1]}
    for node in graph.nodes:
        if reached & set(node.all_input_nodes):
            reached.add(node)
    live = {graph.output_node()}
    for node in reversed(graph.nodes):
        if live & set(node.users):
            live.add(node)
    return [node for node in graph.nodes if node in reached and node in live and operator(node)]


def number(node, serial):
    node.meta["stack_trace"] = f'File "serial.py", line {serial}, in forward\n    pass\n'


def serial_of(node):
    found = re.search(r'serial.py", line (\d+)', node.meta.get("stack_trace") or "")
    return int(found[1]) if found else 0


def insert(module, node, draw):
    """An activation, or a new layer."""
    graph, value = module.graph, node.meta["val"]
    with graph.inserting_before(node.next):
        if (
            value.dim() == 3
            and value.shape[-1] > 1
            and operator(node) != "pow"
            and draw.random() < 0.5
        ):
            module.register_buffer(
                f"new_{node.name}", torch.randn(value.shape[-1], value.shape[-1]) / 6
            )
            new = graph.call_function(
                aten.linear.default, (node, graph.get_attr(f"new_{node.name}"))
            )
        else:
            new = graph.call_function(
                draw.choice([aten.sigmoid, aten.relu, aten.tanh]).default, (node,)
            )
    node.replace_all_uses_with(new, lambda user: user is not new)
    number(new, 0)


def fuse(module):
    def stored(node):
        return node and torch.fx.graph_module._get_attr(module, node.target)

    for norm in module.graph.find_nodes(op="call_function", target=aten.batch_norm.default):
        layer = norm.args[0]
        if operator(layer) != "conv2d":
            continue
        weight, bias = map(stored, (*layer.args, None)[1:3])
        gain, shift, mean, variance = map(stored, norm.args[1:5])
        folded = torch.nn.utils.fuse_conv_bn_weights(
            weight, bias, mean, variance, norm.args[7], gain, shift
        )
        with module.graph.inserting_before(layer):
            for at, tensor in enumerate(folded):
                module.register_parameter(f"{layer.name}_{at}", tensor)
            weights = [module.graph.get_attr(f"{layer.name}_{at}") for at in range(2)]
        layer.args = (layer.args[0], *weights, *layer.args[3:])
        norm.replace_all_uses_with(layer)
        module.graph.erase_node(norm)


def edit(module, sample, edits, draw):
    nodes = [n for n in varying(module.graph) if getattr(n.meta["val"], "dtype", 0) == torch.float]
    removable = [n for n in nodes if operator(n) in REMOVABLE]
    removed = draw.sample(removable, 2)
    for node in nodes:
        commutes = (
            node.target in (aten.add.Tensor, aten.mul.Tensor) and len(node.all_input_nodes) == 2
        )
        if commutes and draw.random() < 0.5:
            node.args = node.args[::-1]
        if node.target == aten.view.default:  # An edit may change the strides that a view needs.
            node.target = aten.reshape.default
    for node in draw.sample([n for n in nodes if n not in removed], 3):
        insert(module, node, draw)
    for node in removed:
        node.replace_all_uses_with(node.args[0])
        module.graph.erase_node(node)
    if "fuse" in edits:
        fuse(module)
    module.recompile()
    result = torch.export.export(
        recipes.pt2e(module, [sample]) if "quantize" in edits else module, sample
    )
    return result.run_decompositions() if "decompose" in edits else result


def save(exported, path, rename):
    """`rename` gives each module's new path."""

    def change(name, data):
        def stack(found):
            entries = [entry.split(",") for entry in found[1].decode().split(";") if entry]
            text = ";".join(f"{rename(path)},{rename(path)},{kind}" for _, path, kind in entries)
            return b'"nn_module_stack": ' + json.dumps(text).encode()

        return (
            re.sub(rb'"nn_module_stack": "(.*?)"', stack, data)
            if name.endswith("model.json")
            else data
        )

    torch.export.save(exported, path.with_suffix(".tmp.pt2"))
    return recipes.rezipped(path.with_suffix(".tmp.pt2"), path, change)


def scramble(exported, draw):
    for node in exported.graph.nodes:
        if node.op == "call_function":
            name = f"n{draw.getrandbits(40)}"
            exported.graph_signature.replace_all_uses(node.name, name)
            node.name = name


def by_twinlens(files, _):
    (result,) = program.report(*files, command="diff")["candidates"]
    return {
        a: pair["candidate"]["nodes"]
        for pair in result["pairs"]
        for a, b in pair["operators"]
        if a and b
    }


def by_numeric_suite(_, both):
    """It knows no ATen operator, so it is told which are related and which to pass over."""
    related, skipped = {}, set()
    for exported in both:
        wanted = set(varying(exported.graph))
        for node in exported.graph.nodes:
            if node in wanted:
                related.setdefault(operator(node), set()).add(node.target)
            elif node.op == "call_function":
                skipped.add(node.target)
    skipped -= set().union(*related.values())
    unmatchable = {
        "funs_unmatchable": skipped,
        "mods_unmatchable": set(),
        "meths_unmatchable": set(),
    }
    try:
        pairs = graph_matcher.get_matching_subgraph_pairs(
            *(e.graph_module for e in both), related, unmatchable
        )
    except graph_matcher.GraphMatchingException:
        return {}
    return {a.base_op_node.name: [b.base_op_node.name] for a, b in pairs.values()}


def by_name(_, both):
    theirs = {node.name for node in both[1].graph.nodes}
    return {node.name: [node.name] for node in both[0].graph.nodes if node.name in theirs}


def score(matches, both):
    ours, theirs = ({n.name: serial_of(n) for n in varying(e.graph)} for e in both)
    claimed = [name for name in matches if name in ours]
    right = [name for name in claimed if ours[name] in map(theirs.get, matches[name])]
    true = [name for name, serial in ours.items() if serial in theirs.values()]
    return Counter(claimed=len(claimed), right=len(right), true=len(true))


def trial(model, sample, edits, folder, draw):
    reference = torch.export.export(model, sample)
    assert by_numeric_suite(None, (reference, reference)), "it must match a graph with itself"
    for serial, node in enumerate(reference.graph.nodes):
        number(node, serial + 1)
    both = reference, edit(copy.deepcopy(reference.module()), sample, edits, draw)
    parts = sorted({part for path, _ in model.named_modules() for part in path.split(".")} - {""})
    renamed = draw.sample(parts, len(parts) // 4)

    def rename(path):
        return ".".join(part + "_new" * (part in renamed) for part in path.split("."))

    for names, renames in (("with names", (str, rename)), ("stripped", (lambda _: "",) * 2)):
        for exported in both if names == "stripped" else ():
            scramble(exported, draw)
        paths = [folder / f"{names} {side}.pt2" for side in "ab"]
        files = list(map(save, both, paths, renames))
        for matcher, match in zip(MATCHERS, (by_twinlens, by_numeric_suite, by_name), strict=True):
            yield matcher, names, score(match(files, both), both)


def measure(root, architectures):
    """Counts of matches, for each matcher with names and stripped."""
    totals = {}
    for name, config in architectures.items():
        torch.manual_seed(0)
        model = networks.with_statistics(FirstOutput(hf.AutoModel.from_config(config)))
        reads_text = hasattr(config, "vocab_size")
        sample = networks.tokens()[0] if reads_text else (torch.randn(2, 3, 64, 64),)
        for at, edits in enumerate(EDITS):
            folder = Path(root) / f"{name} {at}"
            folder.mkdir(parents=True, exist_ok=True)
            for matcher, names, counts in trial(
                model, sample, edits, folder, random.Random(f"{name}{at}")
            ):
                totals.setdefault((matcher, names), Counter()).update(counts)
                if matcher == "Twinlens":
                    print(name, edits, names, dict(counts), file=sys.stderr)
    return totals


def main(root, *chosen):
    totals = measure(root, {name: ARCHITECTURES[name] for name in chosen or ARCHITECTURES})
    for (matcher, names), t in sorted(totals.items()):
        precision = f"{t['right'] / t['claimed']:.2%}" if t["claimed"] else "-"
        print(f"| {matcher} | {names} | {precision} | {t['right'] / t['true']:.2%} | {t['true']} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
