"""MLIR, held against torch-mlir's parser, verifier and importer, and run by IREE."""

import re
import subprocess
import sys
from collections import Counter

import numpy
import pytest
import torch
from test_export_features import branching, looping, narrowing
from torch import nn
from torch_mlir import fx, ir
from torch_mlir.dialects import torch as dialect

from fixtures import networks, recipes, schemes
from fixtures.networks import Function

# In a process of its own: two builds of MLIR cannot share one.
RUN_IN_IREE = """
import numpy, iree.compiler, iree.runtime
flags = ["--iree-llvmcpu-target-cpu=generic"]
options = {"target_backends": ["llvm-cpu"], "input_type": "torch", "extra_args": flags}
code = iree.compiler.compile_file("m.mlir", **options)
main = iree.runtime.load_vm_flatbuffer(code, driver="local-sync").main
numpy.save("y.npy", main(*numpy.load("x.npz").values()).to_host())
"""


def exported(twinlens, model, sample, *flags, decompose=False, **options):
    """Returns the verified text, and the program that it was made from."""
    program = torch.export.export(model, tuple(x.clone() for x in sample), **options)
    program = program.run_decompositions({}) if decompose else program
    torch.export.save(program, twinlens.folder / "m.pt2")
    twinlens.run("export", "m.pt2", "--output", "m.mlir", *flags)
    with ir.Context() as context:
        dialect.register_dialect(context)
        module = ir.Module.parse((twinlens.folder / "m.mlir").read_text())
        assert module.operation.verify()
        return module.operation.get_asm(large_elements_limit=8, large_resource_limit=8), program


def operators(text):
    """Each with its types."""
    pattern = r"torch\.((?:aten|quantized_decomposed)\.[\w.]+).*?(?: : (.*))?$"
    return Counter(re.findall(pattern, text, re.MULTILINE))


def in_iree(twinlens, sample):

    numpy.savez(twinlens.folder / "x.npz", *(x.detach().numpy() for x in sample))
    subprocess.run([sys.executable, "-c", RUN_IN_IREE], cwd=twinlens.folder, check=True)
    return torch.from_numpy(numpy.load(twinlens.folder / "y.npy"))


def with_layer(function):
    return Function(function, layer=nn.Linear(16, 16))


def resizing(m, x):
    return m.layer(x).reshape(x.shape[0] * 2, -1)[: x.shape[0] + 1] * (x.shape[0] / 3)


ANY_ROWS = {"dynamic_shapes": (({0: torch.export.Dim("rows", min=3, max=99)},),)}
MODELS = {
    "cnn": (lambda: networks.residual(1), networks.pictures, {}),
    "transformer": (lambda: networks.bert(1), networks.tokens, {}),
    "pt2e": (
        lambda: recipes.pt2e(networks.residual(1), networks.pictures()),
        networks.pictures,
        {},
    ),
    "dynamic": (lambda: with_layer(resizing), networks.rows, ANY_ROWS),
    "loop": (lambda: with_layer(looping), networks.rows, {}),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_operators_are_the_importers(twinlens, name):
    build, draw, options = MODELS[name]
    model = build()
    for module in model.modules():  # The importer finds only persistent buffers.
        module._non_persistent_buffers_set.clear()
    text, program = exported(twinlens, model, draw()[0], decompose=True, **options)
    theirs = fx.export_and_import(program, decomposition_table={}).operation
    ours, expected = operators(text), operators(theirs.get_asm(large_elements_limit=8))
    if name == "loop":  # The importer's own module does not verify, and prints in another syntax.
        ours, expected = ({op for op, _ in each} for each in (ours, expected))
    assert ours == expected


@pytest.mark.parametrize("name", ["cnn", "transformer", "dynamic"])
def test_iree_agrees_with_pytorch(twinlens, name):
    build, draw, options = MODELS[name]
    model, sample = build(), draw()[0]
    exported(twinlens, model, sample, **options)
    torch.testing.assert_close(in_iree(twinlens, sample), model(*sample), atol=1e-4, rtol=1e-4)


def test_writes_through_views(twinlens):
    def forward(m, x):
        y = m.layer(x)
        column = y[:, 3]
        y.view(4, 2, 8)[1:, 0].mul_(2)
        y.t()[5] = x[:, 0]
        return y.relu_() + column[:, None]

    model, sample = with_layer(forward), networks.rows()[0]
    exported(twinlens, model, sample)
    torch.testing.assert_close(in_iree(twinlens, sample), model(*sample))


@pytest.mark.parametrize("decompose", [False, True])
def test_changed_inputs_and_buffers(twinlens, decompose):
    def forward(m, x):
        y = x + m.calls
        m.calls.add_(1)
        x[0].mul_(2)
        return y

    text, _ = exported(
        twinlens, Function(forward, calls=torch.ones(1)), networks.rows()[0], decompose=decompose
    )
    assert "(%arg0: !torch.tensor<[1],f32>, %arg1: !torch.tensor<[4,16],f32>)" in text
    assert text.count("torch.overwrite.tensor.contents") == 2
    assert "select_scatter" in text


def test_branches_symbols_and_locations(twinlens):
    text, _ = exported(twinlens, with_layer(branching), networks.rows()[0], **ANY_ROWS)
    assert text.count("func.func private") == 2
    assert "torch.prim.If" in text
    assert "{min_val = 3, max_val = 99}" in text
    assert "affine_map<()[s0] -> (s0, 16)>" in text
    assert 'loc("cond/relu"("networks.py":' in (twinlens.folder / "m.mlir").read_text()


def test_types_lists_and_sizes(twinlens):
    def forward(_, links, x):
        rows, (a, b) = x.shape[0], x.split(8, 1)
        scale = torch.sym_max(rows // 2, 3) % 5 + (x > 0).sum().item() * 0.5
        types = torch.float8_e4m3fn, torch.bfloat16, torch.cfloat, torch.bool, torch.uint16
        picked = a[:, torch.tensor([0, 2])].clamp(max=float("inf"))[: rows // 2]
        return links * 2, picked * scale, *b.max(1), *(x.to(t) for t in types)

    sample = torch.eye(16).to_sparse(), torch.randn(12, 16)
    text, _ = exported(
        twinlens, Function(forward), sample, dynamic_shapes=((None, {0: torch.export.Dim.DYNAMIC}),)
    )
    for part in (
        "singleton(soa)",
        "list<optional<vtensor>>",
        "f8E4M3FN",
        "complex<f32>",
        "s0 floordiv 2",
    ):
        assert part in text


def test_a_module_with_its_weights_as_arguments(twinlens):
    model, sample = networks.residual(2), networks.pictures()[0]
    text, program = exported(
        twinlens, model, sample, "--module", "body.1", "--weights-as-arguments"
    )
    assert "literal" not in text
    names = re.findall(r'// %arg\d+: "(.*)"', (twinlens.folder / "m.mlir").read_text())
    x = torch.randn(2, 8, 12, 12)
    actual = in_iree(twinlens, [*(program.state_dict[name] for name in names[:-1]), x])
    torch.testing.assert_close(actual, model.body[1](x), atol=1e-4, rtol=1e-4)


def test_a_quantized_pair(twinlens, quantized):
    twinlens.run("export", *quantized[:2], "--module", "head", "-o", "m.mlir")
    names = [name for name, _ in operators((twinlens.folder / "m.mlir").read_text())]
    assert names == ["quantized_decomposed.dequantize_per_channel", "aten.linear"]


@pytest.mark.parametrize("second_version", [False, True])
def test_auto_functionalized(twinlens, custom_operators, second_version):
    def forward(m, x):
        y = m.layer(x)
        torch.ops.mine.add_to(y, x)
        return y

    with torch._inductor.config.patch(enable_auto_functionalized_v2=second_version):
        text, _ = exported(
            twinlens,
            with_layer(forward),
            networks.rows()[0],
            "--load-library",
            custom_operators,
            decompose=True,
        )
    assert re.search(
        r'(%\d+) = torch.operator "torch.mine.add_to"\(%\d+, %arg0\).*\n *return \1', text
    )


def test_what_cannot_be_expressed_is_refused(twinlens):
    samples = networks.rows()
    _, packed = schemes.save("eager dynamic", networks.perceptron(16, 4), samples, twinlens.folder)
    cast = recipes.save_model(with_layer(narrowing), samples[0], twinlens.folder / "cast.pt2")
    for path, words in ((packed, ['"linear_dynamic"', "packed"]), (cast, ["linear", "autocast"])):
        message = twinlens.run("export", path, "-o", "m.mlir", code=2).stderr
        assert all(word in message for word in words)
    assert {path.suffix for path in twinlens.folder.iterdir() if path.is_file()} == {".pt", ".pt2"}
