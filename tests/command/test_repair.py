"""A repaired file is run by PyTorch or ONNX Runtime, on samples that the repair never saw."""

import json
import runpy
import signal
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchao.quantization as ao
from conftest import PROGRAM
from reading import decibels, near

from fixtures import faults, networks, onnx_files, recipes, schemes, truth

aten = torch.ops.aten
COUNT = 24
CHECKED = slice(3, None, 4)


def correlated(count=COUNT):
    """Rows whose features depend on each other, as real ones do."""
    mixing = torch.randn(32, 32, generator=torch.Generator().manual_seed(0))
    scales = torch.logspace(0, -2, 32)[:, None]
    return [(torch.randn(16, 32) @ (mixing * scales) + 1,) for _ in range(count)]


def perceptron():
    return networks.perceptron(32, 64, 64, 16)


def sqnr(model, candidate, samples):
    return truth.output_sqnrs(model, candidate, samples)[0]


def kinds_in(repair):
    return {step["kind"] for step in repair["steps"]}


def repaired(twinlens, model, candidate, samples, *flags, code=0, **options):
    """Holds the promised figures against PyTorch's. Returns the repair and the file's module."""
    files = recipes.save_pair(model, model, samples, twinlens.folder, **options)
    if not isinstance(candidate, torch.export.ExportedProgram):
        candidate = torch.export.export(candidate, samples[0], **options)
    torch.export.save(candidate, files[1])
    original = files[1].read_bytes()
    report = twinlens.report(*files, "-o", "fixed.pt2", *flags, command="repair", code=code)
    repair = report["candidates"][0]["repair"]
    fixed = torch.export.load(twinlens.folder / "fixed.pt2").module()
    expected = [sqnr(model, each, samples[CHECKED]) for each in (candidate.module(), fixed)]
    promised = [decibels(repair["check"][key]) for key in ("before", "after")]
    assert np.minimum(promised, 90) == near(np.minimum(expected, 90), 0.1)
    assert files[1].read_bytes() == original
    return repair, fixed


def layer_input_types(fixed):
    layers = [
        n for n in fixed.graph.nodes if n.target in (aten.linear.default, aten.conv2d.default)
    ]
    return [n.args[0].args[0].meta["val"].dtype for n in layers]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda node: faults.rescale(node, 0.1),
        lambda node: faults.rescale(node, 30),
        lambda node: faults.mismatch(node, 2),
        faults.uncalibrate,
    ],
    ids=["clipping", "resolution", "scale_mismatch", "uncalibrated"],
)
def test_ranges(twinlens, spoil):
    model, samples, fresh = perceptron(), correlated(), correlated()
    healthy = recipes.pt2e(model, samples)
    candidate = faults.edited(healthy, 1, spoil)
    repair, fixed = repaired(twinlens, model, candidate, samples, "--allow", "ranges")
    assert repair["steps"][0]["nodes"] == ["quantize_per_tensor_1"]
    assert sqnr(model, fixed, fresh) > sqnr(model, healthy, fresh) - 1
    assert layer_input_types(fixed) == [torch.uint8] * 3


def test_a_mask_leaves_the_range(twinlens):
    model, samples = networks.masked_attention(), networks.sequences(COUNT)
    graph = torch.export.export(model, samples[0]).module()
    candidate = faults.with_min_max_quantizer(graph, aten.add.Tensor, samples)
    repair, _ = repaired(twinlens, model, candidate, samples, "--allow", "ranges")
    assert decibels(repair["check"]["after"]) > 35


def test_a_bias_that_overflows(twinlens):
    model, samples = perceptron(), correlated()
    model[4].bias.data += 3
    healthy = recipes.pt2e(model, samples)
    candidate = faults.with_narrow_bias(healthy, "4", 0.2)
    _, fixed = repaired(twinlens, model, candidate, samples, "--allow", "bias")
    assert sqnr(model, fixed, samples) > sqnr(model, healthy, samples) - 0.5


@pytest.mark.parametrize(
    ("spoil", "kind"), [(faults.per_tensor, "per-channel"), (faults.along_inputs, "ranges")]
)
def test_a_scale_for_each_output_channel(twinlens, spoil, kind):
    model, samples = faults.with_large_row(perceptron(), "2", 3, 100), correlated()
    healthy = recipes.pt2e(model, samples)
    program = torch.export.export(healthy, samples[0])
    target = faults.Q.dequantize_per_channel.default
    spoil(program, program.graph.find_nodes(op="call_function", target=target)[1])
    program.graph_module.recompile()
    repair, _ = repaired(twinlens, model, program, samples, "--allow", kind)
    assert decibels(repair["check"]["after"]) > decibels(repair["check"]["before"]) + 6


@pytest.mark.parametrize("folds", [True, False])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_smoothing(twinlens, folds, is_dynamic):
    model, samples, fresh = perceptron(), correlated(), correlated()
    model[0].bias.data[5] = 1
    goal = sqnr(model, recipes.pt2e(model, samples, is_dynamic=is_dynamic), fresh)
    if folds:
        for tensor in (model[0].weight.data[5], model[0].bias.data[5]):
            tensor *= 200
        model[2].weight.data[:, 5] /= 200
    else:
        model = faults.with_outlier(model, "0", 5)
    candidate = recipes.pt2e(model, samples, is_dynamic=is_dynamic)
    _, fixed = repaired(twinlens, model, candidate, samples, "--allow", "smoothing")
    assert sqnr(model, fixed, fresh) > goal - 3 > sqnr(model, candidate, fresh) + 6
    after_relu = fixed.graph.find_nodes(op="call_function", target=aten.relu.default)[0].users
    assert aten.mul.Tensor not in {node.target for node in after_relu}


def test_split(twinlens):
    model, samples = networks.detector(), networks.pictures(COUNT)
    graph = torch.export.export(model, samples[0]).module()
    candidate = faults.with_min_max_quantizer(graph, aten.cat.default, samples)
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    twinlens.run("repair", *files, "-o", "fixed.pt2", "--allow", "split")
    fixed = torch.export.load(twinlens.folder / "fixed.pt2").module()
    (x,) = networks.pictures(1)[0]
    assert truth.figures([model(x)[:, 4:]], [candidate(x)[:, 4:]])["sqnr_db"] < 6
    assert truth.figures([model(x)[:, 4:]], [fixed(x)[:, 4:]])["sqnr_db"] > 30


@pytest.mark.parametrize("scheme", ["int4 groups", "int8 weights", "int8 dynamic"])
def test_rounding_in_torchao_tensors(twinlens, scheme):
    model, samples, fresh = perceptron(), correlated(), correlated()
    candidate = schemes.EXPORTED[scheme](model, samples)
    repair, fixed = repaired(twinlens, model, candidate, samples, "--allow", "rounding,split")
    gain = sqnr(model, fixed, fresh) - sqnr(model, candidate, fresh)
    assert gain > (0.5 if "dynamic" in scheme else 3)
    assert [each["kind"] for each in repair["unused_kinds"]] == ["split"]
    assert isinstance(fixed.get_submodule("0").weight, type(candidate[0].weight))


def test_bias_correction(twinlens):
    model, samples = perceptron(), correlated()
    candidate = schemes.EXPORTED["int4 groups"](model, samples)
    repair, _ = repaired(twinlens, model, candidate, samples, "--allow", "bias")
    assert decibels(repair["check"]["after"]) > decibels(repair["check"]["before"]) + 0.5


def test_more_bits_within_a_size(twinlens):
    model, samples = networks.llama(), networks.tokens(COUNT)
    candidate = schemes.EXPORTED["int4 groups"](model, samples)
    start = twinlens.compare(model, candidate, samples)["graph"]["weight_bytes"]
    flags = "--allow", "bits", "--max-size", (start + 3000) / 1e6, "--objective", "kl_divergence"
    repair, fixed = repaired(twinlens, model, candidate, samples, *flags)
    weights = [w for w in fixed.parameters() if isinstance(w, ao.IntxUnpackedToInt8Tensor)]
    raised = [w for w in weights if w.target_dtype == torch.int8]
    assert all(w.qdata.abs().max() > 100 for w in raised)
    added = sum(w.numel() for w in raised) // 2
    assert 2000 < added <= 3000
    assert repair["curve"][-1]["weight_bytes"] == start + added


def test_targets_are_reached_by_bits_and_then_float(twinlens):
    model, samples = networks.residual(1), networks.pictures(COUNT)
    candidate = recipes.pt2e(model, samples)
    start = sqnr(model, candidate, samples)
    flags = "--allow", "bits", "--target", 100
    repair, fixed = repaired(twinlens, model, candidate, samples, *flags, code=1)
    assert not repair["reached"]
    assert torch.int16 in layer_input_types(fixed)
    repair, _ = repaired(twinlens, model, candidate, samples, "--target", start + 25)
    assert repair["reached"]
    assert "float" in kinds_in(repair)


def test_a_healthy_model_keeps_its_form(twinlens):
    model, samples, fresh = perceptron(), correlated(), correlated(100)
    shapes = {"dynamic_shapes": ({0: torch.export.Dim.DYNAMIC},)}
    program = torch.export.export(model, samples[0], **shapes)
    candidate = recipes.converted(program, samples + fresh[:20])
    repair, fixed = repaired(twinlens, model, candidate, samples, **shapes)
    assert not kinds_in(repair) & {"bits", "float"}
    assert sqnr(model, fixed, fresh) >= sqnr(model, candidate, fresh)
    assert fixed(torch.randn(3, 32)).shape == (3, 16)


def test_a_metric_as_the_target(twinlens):
    model, samples, labels = networks.classifier_with_labels(8, 8 * COUNT)
    candidate = faults.edited(recipes.pt2e(model, samples), 1, lambda q: faults.rescale(q, 0.05))
    torch.save(labels, twinlens.folder / "labels.pt")
    flags = "--labels", "labels.pt", "--max-drop", "accuracy=0.03"
    repair, fixed = repaired(twinlens, model, candidate, samples, *flags)
    answers = torch.cat(truth.outputs(fixed, samples[CHECKED])[0]).argmax(1)
    accuracy = (answers == labels.view(-1, 8)[CHECKED].flatten()).double().mean().item()
    assert repair["check"]["metrics_after"][0]["candidate"] == pytest.approx(accuracy)
    twinlens.run("export", "report.json", "-o", "summary.md")
    assert "fixed.pt2 takes the output from" in (twinlens.folder / "summary.md").read_text()


def repaired_onnx(twinlens, source, candidate, samples, *flags):
    """Returns the gain in ONNX Runtime, the repair and the file's graph."""
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    words = source, candidate, "--inputs", inputs, "-o", "fixed.onnx", *flags
    repair = twinlens.report(*words, command="repair", code=None)["candidates"][0]["repair"]
    fixed = twinlens.folder / "fixed.onnx"
    onnx.checker.check_model(fixed, full_check=True)
    expected = onnx_files.outputs(source, samples[CHECKED])
    before, after = (
        min(onnx_files.output_sqnrs(expected, onnx_files.outputs(path, samples[CHECKED]))[0], 90)
        for path in (candidate, fixed)
    )
    assert min(decibels(repair["check"]["after"]), 90) == near(after, 0.5)
    old, new = onnx.load(candidate), onnx.load(fixed)
    assert (old.graph.input, old.graph.output) == (new.graph.input, new.graph.output)
    assert old.opset_import[0] == new.opset_import[0]
    return after - before, repair, new.graph


def on_tokens(count=COUNT):
    return [(x.view(2, 8, 32),) for (x,) in correlated(count)]


def four_bit_qdq(path, _):
    return onnx_files.four_bit(path, quant_format=onnx_files.ortq.QuantFormat.QDQ)


def products_in_qdq(path, samples):
    extra = {"OpTypesToExcludeOutputQuantization": ["MatMul"]}
    return onnx_files.static(path, samples, op_types_to_quantize=["MatMul"], extra_options=extra)


ONNX_FORMS = {
    "dynamic": lambda path, _: onnx_files.dynamic(path),
    "4-bit": lambda path, _: onnx_files.four_bit(path),
    "4-bit symmetric": lambda path, _: onnx_files.four_bit(path, is_symmetric=True),
    "4-bit QDQ": four_bit_qdq,
    "QDQ": products_in_qdq,
}


@pytest.mark.parametrize(
    ("form", "kind"),
    [(form, kind) for form in ONNX_FORMS for kind in ("rounding", "float")]
    + [(form, "bits") for form in ONNX_FORMS if form != "dynamic"]
    + [("dynamic", "per-channel"), ("QDQ", "per-channel")],
)
def test_onnx_forms(twinlens, form, kind):
    model, samples = perceptron(), on_tokens()
    if kind in ("per-channel", "rounding") and "4" not in form:
        model[2].weight.data[3], model[2].bias.data[3] = -20, -100
    source = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
    candidate = ONNX_FORMS[form](source, samples)
    gain, repair, _ = repaired_onnx(
        twinlens, source, candidate, samples, "--allow", kind, "--target", 60
    )
    assert kinds_in(repair) == {kind}
    assert gain > 1.5


def test_onnx_smoothing_before_a_dynamic_quantizer(twinlens):
    model, samples = faults.with_outlier(perceptron(), "2", 5, 300), on_tokens()
    model[0].bias.data[5] = 2
    source = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
    candidate = onnx_files.dynamic(source, per_channel=True)
    assert repaired_onnx(twinlens, source, candidate, samples, "--allow", "smoothing")[0] > 10


@pytest.mark.parametrize("name", ["residual", "residual 11", "mobile"])
def test_onnx_biases_follow_their_scales(twinlens, in_onnx, name):
    net, samples = in_onnx(name), networks.pictures(COUNT)
    candidate = onnx_files.static(net.path, [(x * 0.2,) for (x,) in samples], name="narrow.onnx")
    kinds = "ranges,per-channel,bias,rounding,smoothing,split"
    gain, _, graph = repaired_onnx(twinlens, net.path, candidate, samples, "--allow", kinds)
    assert gain > 10
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    scales = {n.output[0]: stored[n.input[1]] for n in graph.node if "Dequantize" in n.op_type}
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm"):
            x, weight, bias = (scales[each] for each in node.input)
            assert bias.flatten() == pytest.approx((x * weight).flatten(), rel=1e-6)


@pytest.mark.parametrize("kind", ["per-channel", "bits"])
def test_onnx_biases_fit_the_optimised_runtime(twinlens, kind):
    """It rounds even a float bias to the scale of the sums, which a dead channel makes tiny."""
    model, samples = perceptron(), correlated()
    model[0].weight.data[3] *= 1e-7
    model[0].bias.data[3] = 2
    model[0].weight.data[5], model[0].bias.data[5] = -10, -1000
    source = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
    options = {"per_channel": kind == "bits", "reduce_range": True}
    candidate = onnx_files.static(source, samples, **options)
    flags = "--allow", kind, "--target", 60
    gain, repair, _ = repaired_onnx(twinlens, source, candidate, samples, *flags)
    assert gain > 3
    session = onnxruntime.InferenceSession(twinlens.folder / "fixed.onnx")
    feeds = onnx_files.feeds(source, samples[CHECKED])
    results = [[torch.from_numpy(session.run(None, feed)[0])] for feed in feeds]
    deployed = onnx_files.output_sqnrs(onnx_files.outputs(source, samples[CHECKED]), results)
    assert deployed == near([decibels(repair["check"]["after"])], 0.5)


def test_a_step_that_cannot_be_written_is_named(twinlens):
    """A shared weight keeps its scale, so a narrower input would overflow the bias."""
    source = onnx_files.from_text(
        """<ir_version: 9, opset_import: ["" : 17]>
        tied (float[16, 32] x) => (float[16, 32] y) {
            moved = Gemm(x, weight, bias)
            plain = Gemm(x, weight)
            y = Mul(moved, plain)
        }""",
        twinlens.folder / "float.onnx",
        weight=np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32),
        bias=np.full(32, 2e6, np.float32),
    )
    samples = [(torch.randn(16, 32),) for _ in range(COUNT)]
    candidate = onnx_files.static(
        source,
        [(50 * x,) for (x,) in samples],
        op_types_to_quantize=["Gemm"],
        extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
    )
    _, repair, _ = repaired_onnx(twinlens, source, candidate, samples, "--allow", "ranges")
    (failure,) = repair["failed_steps"]
    assert failure["kind"] == "ranges"
    assert "would overflow" in failure["reason"]


def test_onnx_float_keeps_the_clamps_that_vanished_into_ranges(twinlens, in_onnx):
    net, samples = in_onnx("mobile"), networks.pictures(COUNT)
    candidate = onnx_files.static(net.path, samples, name="whole.onnx")
    flags = "--allow", "float", "--target", 80
    gain, _, graph = repaired_onnx(twinlens, net.path, candidate, samples, *flags)
    assert gain > 10
    assert "Clip" in {node.op_type for node in graph.node}


def test_onnx_float_operators_are_spared_rounding_at_no_cost(twinlens):
    """The products keep their 8-bit inputs and weights, but their results go unrounded."""
    model, samples = perceptron(), on_tokens()
    model[2].weight.data[3], model[2].bias.data[3] = -20, -1000
    source = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
    candidate = onnx_files.static(
        source, samples, op_types_to_quantize=["MatMul"], per_channel=True
    )
    flags = "--allow", "float", "--target", 20
    gain, repair, graph = repaired_onnx(twinlens, source, candidate, samples, *flags)
    assert gain > 10
    assert [step["bytes"] <= 0 for step in repair["steps"]] == [True]
    makers = {name: node.op_type for node in graph.node for name in node.output}
    inputs = {op: [] for op in makers.values()}
    for node in graph.node:
        inputs[node.op_type] += [makers[name] for name in node.input if name in makers]
    assert inputs["MatMul"] == ["DequantizeLinear"] * 6
    assert inputs["Add"] == ["MatMul"] * 3


def test_torchscript_gets_a_recipe(twinlens):
    model, samples = perceptron(), correlated()
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    files[1] = schemes.save("FX static", model, samples, twinlens.folder)[1]
    assert "--output recipe.py" in twinlens.run("repair", *files, "-o", "a.pt2", code=2).stderr
    twinlens.run("repair", *files, "--target", 50, "-o", "recipe.py")
    script = runpy.run_path(twinlens.folder / "recipe.py")
    assert sqnr(model, schemes.fx(model, samples, adjust=script["map_to_float"]), samples) > 49


def test_refusals(twinlens, quantized):
    def refusal(*words):
        return twinlens.run("repair", *words, code=2).stderr

    assert "gives 3 samples, and this repair needs at least 8" in refusal(*quantized, "-o", "a.pt2")
    assert "would be lost" in refusal(*quantized, "-o", quantized[1])
    assert "must end in .pt2" in refusal(*quantized, "-o", "a.onnx")
    assert "no such kind" in refusal(*quantized, "-o", "a.pt2", "--allow", "ranges,magic")
    assert "has no quantizer" in refusal(quantized[1], quantized[0], "-o", "a.pt2")
    assert "cannot be written" in refusal(*quantized, "-o", "missing/a.pt2")
    assert not list(twinlens.folder.iterdir())
    model, samples = networks.perceptron(16, 1), networks.rows(count=8)
    files = recipes.save_pair(model, recipes.pt2e(model, samples), samples, twinlens.folder)
    assert "needs at least 52" in refusal(*files, "-o", "a.pt2")


def test_ctrl_c_keeps_the_best_so_far(twinlens):
    model, samples = networks.residual(), [(torch.randn(2, 3, 96, 96),) for _ in range(COUNT)]
    files = recipes.save_pair(model, recipes.pt2e(model, samples), samples, twinlens.folder)
    words = [PROGRAM, "repair", *files, "-o", "fixed.pt2", "--target", "99", "--json", "r.json"]
    watched = {"stderr": subprocess.PIPE, "text": True, "env": {"TWINLENS_PROGRESS_SECONDS": "0"}}
    with subprocess.Popen(words, cwd=twinlens.folder, **watched) as process:
        assert any(line.startswith("progress: Trying more bits") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 3
    repair = json.loads((twinlens.folder / "r.json").read_text())["candidates"][0]["repair"]
    assert repair["interrupted"]
    assert repair["steps"]
    fixed = torch.export.load(twinlens.folder / "fixed.pt2").module()
    assert decibels(repair["check"]["after"]) == near(sqnr(model, fixed, samples[CHECKED]), 0.5)
