"""Each way that ONNX's tools spell a model gives the figures that ONNX Runtime computes."""

import onnx
import pytest
import torch
from onnxruntime import quantization as ortq
from onnxruntime.transformers.fusion_options import FusionOptions
from reading import decibels, near, output_sqnrs, pair_of

from fixtures import onnx_files, recipes, truth
from fixtures.networks import Function

TYPES = ortq.QuantType


def optimised(net, multi_head=False):
    options = FusionOptions("bert")
    options.use_multi_head_attention = multi_head
    return onnx_files.fused_by_the_optimiser(
        net.path, num_heads=2, hidden_size=32, optimization_options=options
    )


def static(**options):
    return lambda net: onnx_files.static(net.path, net.samples, **options)


def integer(net):
    return onnx_files.integer_operators(net.path, net.samples)


def dynamic(net):
    return onnx_files.dynamic(net.path)


def four_bit(**options):
    return lambda net: onnx_files.four_bit(net.path, **options)


def fused(make=lambda net: net.path):
    return lambda net: onnx_files.fused_by_the_runtime(make(net))


TABLES = {
    "op_types_to_quantize": ("MatMul", "Gather"),
    "quant_axes": (("MatMul", 0), ("Gather", 1)),
}
# The network, how its candidate is made, the operators that the candidate must hold, and the
# lowest SQNR that a pair of equal quantities can have.
SPELLINGS = {
    "qdq per channel": ("residual", static(per_channel=True), "QuantizeLinear", 25),
    "qdq with float weights": (
        "residual",
        static(extra_options={"AddQDQPairToWeight": True}),
        "QuantizeLinear",
        25,
    ),
    "qdq in 16 bits": (
        "residual 11",
        static(activation_type=TYPES.QUInt16, extra_options={"UseQDQContribOps": True}),
        "QuantizeLinear",
        25,
    ),
    "qdq with 4-bit weights": ("residual", static(weight_type=TYPES.QInt4), "QuantizeLinear", 8),
    "qdq for phones": ("mobile", static(per_channel=True), "QuantizeLinear", 20),
    "qdq transformer": ("bert 14", static(per_channel=True), "QuantizeLinear", 10),
    "integer convolutions": ("residual 11", integer, "QLinearConv QLinearAdd QGemm", 25),
    "integer for phones": ("mobile", integer, "QLinearConcat QLinearLeakyRelu QLinearMul", 20),
    "integer transformer": ("bert 14", integer, "QLinearMatMul QLinearSoftmax", 10),
    "dynamic convolutions": ("residual", dynamic, "ConvInteger MatMulInteger", 25),
    "dynamic transformer": ("bert", dynamic, "MatMulInteger DequantizeLinear", 20),
    "dynamic and fused": (
        "bert 14",
        fused(dynamic),
        "DynamicQuantizeMatMul MatMulIntegerToFloat",
        20,
    ),
    # An LSTM's weights are always signed, so only 7 bits keep them from saturating without VNNI.
    "dynamic recurrent": (
        "recurrent",
        lambda net: onnx_files.dynamic(net.path, reduce_range=True),
        "DynamicQuantizeLSTM",
        20,
    ),
    "dynamic attention": (
        "encoder",
        lambda net: onnx_files.dynamic(optimised(net), extra_options={"DefaultTensorType": 1}),
        "QAttention QEmbedLayerNormalization",
        20,
    ),
    "4-bit blocks": ("llama", four_bit(is_symmetric=True), "MatMulNBits", 5),
    "4-bit tables": ("llama", four_bit(**TABLES), "MatMulNBits GatherBlockQuantized", 5),
    "4-bit qdq": ("llama", four_bit(quant_format=ortq.QuantFormat.QDQ), "DequantizeLinear", 5),
    "fused convolutions": ("mobile", fused(), "FusedConv", 90),
    "fused transformer": ("bert 14", fused(), "FusedMatMul FusedGemm BiasGelu", 90),
    "fused llama": ("llama", fused(), "FusedMatMul QuickGelu Split", 90),
    "optimised llama": (
        "llama",
        lambda net: onnx_files.fused_by_the_optimiser(net.path, model_type="gpt2"),
        "SkipSimplifiedLayerNormalization",
        90,
    ),
    "attention": ("encoder", optimised, "Attention EmbedLayerNormalization BiasGelu", 90),
    "multi-head attention": ("encoder", lambda net: optimised(net, True), "MultiHeadAttention", 90),
}


def lowest_figure(result):
    figures = [pair["activation"] for pair in result["pairs"] if "activation" in pair]
    return min(decibels(figure) for figure in figures if "sqnr_db" in figure)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_figures_are_onnx_runtimes(twinlens, in_onnx, spelling):
    network, make, operators, floor = SPELLINGS[spelling]
    net = in_onnx(network)
    path = make(net)
    assert set(operators.split()) <= {node.op_type for node in onnx.load(path).graph.node}
    (result,) = twinlens.report(net.path, path, "--inputs", net.inputs, "--local")["candidates"]
    expected = onnx_files.output_sqnrs(
        *(onnx_files.outputs(p, net.samples) for p in (net.path, path))
    )
    assert [min(db, 100) for db in output_sqnrs(result)] == near(
        [min(db, 100) for db in expected], 0.3
    )
    assert result["unmatched"] == {"reference": [], "candidate": []}
    assert lowest_figure(result) >= floor
    assert [pair["differences"] for pair in result["pairs"] if pair["change"] == "changed"] == []

    pairs = {name: pair for pair in result["pairs"] for name in pair["reference"]["nodes"]}
    ours, theirs = (onnx_files.values(p, net.samples) for p in (net.path, path))
    for layer in onnx_files.weighted_nodes(net.path):
        pair = pairs[layer]
        assert decibels(pair["weight"]) >= min(floor, 25) + 5, layer
        assert decibels(pair["local"]) >= floor, layer
        a, b = (
            [torch.from_numpy(sample[pair[side]["value"]]) for sample in values]
            for side, values in (("reference", ours), ("candidate", theirs))
        )
        if b[0].is_floating_point():
            expected = min(truth.figures(a, b)["sqnr_db"], 100)
            assert min(decibels(pair["activation"]), 100) == near(expected, 0.3), layer


@pytest.mark.parametrize("spelling", ["qdq transformer", "dynamic convolutions", "attention"])
def test_names_play_no_part(twinlens, in_onnx, spelling):
    network, make, *_ = SPELLINGS[spelling]
    net = in_onnx(network)
    files = [net.path, make(net)]
    stripped = [onnx_files.without_names(path, f"{at}.onnx") for at, path in enumerate(files)]
    named, numbered = (
        twinlens.report(*each, "--inputs", net.inputs)["candidates"][0]
        for each in (files, stripped)
    )
    assert [pair.get("activation") for pair in numbered["pairs"]] == [
        pair.get("activation") for pair in named["pairs"]
    ]


def weighted_modules(model):
    kinds = (torch.nn.Conv2d, torch.nn.ConvTranspose2d, torch.nn.Linear, torch.nn.RNNBase)
    return [name for name, module in model.named_modules() if isinstance(module, kinds)]


@pytest.mark.parametrize(
    ("network", "saved"),
    [
        *((name, "pt2") for name in ("residual", "mobile", "bert 14", "llama", "encoder")),
        *((name, "script") for name in ("residual 11", "encoder", "recurrent")),
    ],
)
def test_an_export_against_its_source(twinlens, in_onnx, network, saved):
    net = in_onnx(network)
    source = twinlens.folder / "source"
    if saved == "pt2":
        recipes.save_model(net.model, net.samples[0], source)
    else:
        torch.jit.save(torch.jit.trace(net.model, net.samples[0]), source)
    quantized = onnx_files.dynamic(net.path)
    report = twinlens.report(source, net.path, quantized, "--inputs", net.inputs, "--local")
    exact, rounded = report["candidates"]
    assert exact["unmatched"] == {"reference": [], "candidate": []}
    assert lowest_figure(exact) > 90
    assert [pair["differences"] for pair in exact["pairs"] if pair["change"] == "changed"] == []
    expected = [list(each) for each in zip(*truth.outputs(net.model, net.samples), strict=True)]
    expected = onnx_files.output_sqnrs(expected, onnx_files.outputs(quantized, net.samples))
    assert output_sqnrs(rounded) == near(expected, 0.3)
    for module in weighted_modules(net.model):
        assert decibels(pair_of(exact, module)["weight"]) > 120, module
        assert decibels(pair_of(exact, module)["activation"]) > 90, module
        assert decibels(pair_of(rounded, module)["weight"]) > 30, module
        assert decibels(pair_of(rounded, module)["local"]) > 20, module


def test_a_sequence_that_stays_time_first_is_not_compared(twinlens, tmp_path):
    layers = {name: torch.nn.GRU(16, 16, batch_first=True) for name in "ab"}
    model, sample = Function(lambda m, x: m.b(m.a(x)[0])[0], **layers), (torch.randn(8, 8, 16),)
    source = recipes.save_model(model, sample, tmp_path / "source.pt2")
    path = onnx_files.export(model, sample, tmp_path / "float.onnx", dynamo=False)
    (result,) = twinlens.report(source, path, "--local")["candidates"]
    assert "activation" not in pair_of(result, "a")
    assert "local" not in pair_of(result, "b")
    assert decibels(pair_of(result, "b")["activation"]) > 90


GROUPED_ATTENTION = """<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
    g (float[1,6,32] x) => (float[1,6,32] y) <int64[1] start = {0}, int32[1] last = {5},
                                              int32 total = {6}> {
        q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)
        rq = com.microsoft.RotaryEmbedding(q, start, cos, sin)
        rk = com.microsoft.RotaryEmbedding(k, start, cos, sin)
        a, keys, values = com.microsoft.GroupQueryAttention <num_heads=4, kv_num_heads=2> (
            rq, rk, v, "", "", last, total)
        y = MatMul(a, wo) }"""


def test_grouped_attention_with_rotary_embeddings(twinlens, tmp_path):
    angles = torch.arange(6)[:, None] * torch.tensor([1, 0.3, 0.1, 0.03])

    def attend(m, x):
        q, k, v = (layer(x).view(1, 6, -1, 8).transpose(1, 2) for layer in (m.q, m.k, m.v))
        q, k = (t * m.cos + torch.cat([-t[..., 4:], t[..., :4]], -1) * m.sin for t in (q, k))
        heads = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, is_causal=True, enable_gqa=True
        )
        return m.o(heads.transpose(1, 2).reshape(1, 6, 32))

    widths = {"q": 32, "k": 16, "v": 16, "o": 32}
    layers = {name: torch.nn.Linear(32, width, bias=False) for name, width in widths.items()}
    model = Function(attend, **layers, cos=angles.cos().repeat(1, 2), sin=angles.sin().repeat(1, 2))
    source = recipes.save_model(model, (torch.randn(1, 6, 32),), tmp_path / "source.pt2")
    weights = {f"w{name}": layer.weight.detach().T for name, layer in layers.items()}
    path = onnx_files.from_text(
        GROUPED_ATTENTION, tmp_path / "fused.onnx", **weights, cos=angles.cos(), sin=angles.sin()
    )
    (result,) = twinlens.report(source, path, "--local")["candidates"]
    assert result["unmatched"] == {"reference": [], "candidate": []}
    (attention,) = (pair for pair in result["pairs"] if pair["metatype"] == "attention")
    assert attention["candidate"]["nodes"] == ["rq", "rk", "a"]
    assert min(lowest_figure(result), decibels(attention["local"])) > 90


def test_slices_meet_the_results_of_a_split_by_their_starts(twinlens, tmp_path):
    text = """<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
        g (float[4,16] x) => (float[4,8] y)
        <int64[1] axis = {1}, int64[1] zero = {0}, int64[1] half = {8}, int64[1] all = {16}> {
            %s  y = Sub(left, right) }"""
    written_out = """s = Sigmoid(x)  h = Mul(x, s)
        right = Slice(h, half, all, axis)  left = Slice(h, zero, half, axis)"""
    fused = """h = com.microsoft.QuickGelu <alpha=1.0> (x)
        left, right = Split <axis=1, num_outputs=2> (h)"""
    files = [
        onnx_files.from_text(text % body, tmp_path / f"{at}.onnx")
        for at, body in enumerate((written_out, fused))
    ]
    (result,) = twinlens.report(*files, "--random", 2)["candidates"]
    assert result["unmatched"] == {"reference": [], "candidate": []}
    (split,) = (pair for pair in result["pairs"] if "results" in pair)
    assert [each["reference"]["value"] for each in split["results"]] == ["left", "right"]
    assert lowest_figure(result) > 90


def test_an_onnx_file_can_be_the_reference_of_its_source(twinlens, in_onnx):
    net = in_onnx("bert")
    source = recipes.save_model(net.model, net.samples[0], twinlens.folder / "source.pt2")
    (result,) = twinlens.report(net.path, source, "--inputs", net.inputs, "--local")["candidates"]
    assert result["unmatched"] == {"reference": [], "candidate": []}
    assert lowest_figure(result) > 90


@pytest.mark.parametrize("network", ["residual", "residual 11"])
def test_modules_come_from_metadata_or_names(twinlens, in_onnx, network):
    nodes = twinlens.report(in_onnx(network).path, command="inspect")["reference"]["graph"]["nodes"]
    layers = [node for node in nodes if node["metatype"] in ("convolution", "linear")]
    assert [node["module"] for node in layers] == weighted_modules(in_onnx(network).model)
    assert layers[0]["results"][0]["sizes"] == [2, 8, 12, 12]
    assert layers[-1].get("source", "").startswith("networks.py:") == (network == "residual")


def test_float16_rounds_at_every_node_as_a_gpu_does(twinlens, in_onnx):
    net = in_onnx("residual")
    half = onnx_files.in_float16(net.path)
    (result,) = twinlens.report(net.path, half, "--inputs", net.inputs)["candidates"]
    assert 55 < output_sqnrs(result)[0] < 80

    def overflow(model):
        weights = [node.input[1] for node in model.graph.node if node.op_type == "Conv"]
        for name in weights[:2]:
            onnx_files.change_initializer(model, name, lambda weight: weight * 400)

    large = onnx_files.edited(net.path, overflow)
    half = onnx_files.in_float16(large)
    (result,) = twinlens.report(large, half, "--inputs", net.inputs)["candidates"]
    second = onnx_files.weighted_nodes(large)[1]
    assert (result["findings"][0]["cause"], result["findings"][0]["nodes"]) == (
        "overflow",
        [second],
    )
