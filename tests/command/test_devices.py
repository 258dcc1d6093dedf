"""A device's dump and ONNX Runtime's optimisations, checked against the file."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import safetensors.numpy
import torch
from onnxruntime.quantization import QuantType
from polygraphy.comparator import IterationResult, RunResults
from reading import decibels, near, output_sqnrs, pair_of
from torch import nn

from fixtures import devices, networks, onnx_files, recipes, truth


def recorded(twinlens, network, dump, *flags, path=None):
    arguments = (path or network.path, "--inputs", network.inputs, "--recorded", dump, *flags)
    return twinlens.report(*arguments)["candidates"][-1]


def sqnr(expected, actual):
    return truth.figures(*(list(map(torch.tensor, each)) for each in (expected, actual)))["sqnr_db"]


def as_safetensors(runs, folder):
    folder.mkdir()
    for index, run in enumerate(runs):
        safetensors.numpy.save_file(
            {f"{n}:0": x for n, x in run.items()}, folder / f"{index}.safetensors"
        )
    return folder


def as_torch_dicts(runs, folder):
    return recipes.save_samples([{n: torch.tensor(x) for n, x in r.items()} for r in runs], folder)


def as_npy_trees(runs, folder):
    for index, run in enumerate(runs):
        for name, array in run.items():
            path = folder / f"sample{index}" / f"{name.lstrip('/')}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, array)
    return folder


def as_polygraphy(runs, folder):
    results = RunResults()
    results.append(("trt-runner", [IterationResult(run) for run in runs]))
    results.save(str(folder.with_suffix(".json")))
    return folder.with_suffix(".json")


FORMS = (
    devices.as_npz,
    devices.in_half,
    devices.as_raw_files,
    devices.without_names,
    as_safetensors,
    as_torch_dicts,
    as_npy_trees,
    as_polygraphy,
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_dump_blames_the_faulty_kernel_alone(twinlens, in_onnx, form):
    network = in_onnx("residual 11")
    device, culprit = devices.Device(network.path), onnx_files.weighted_nodes(network.path)[1]
    sound, faulty = (device.run(network.samples, f) for f in (None, {culprit: devices.saturates}))
    result = recorded(twinlens, network, form(faulty, twinlens.folder / "dump"))
    (finding,) = result["findings"]
    assert (finding["cause"], finding["nodes"]) == ("runtime_differs", [culprit])
    assert not result["device"]["unmatched"]
    assert len(result["device"]["stretches"]) == len(faulty[0])
    stretch, last = finding["evidence"]["stretch"], list(faulty[0])[-1]
    for figure, name in ((stretch["figure"], stretch["value"]), (result["outputs"][0], last)):
        expected = sqnr(*([run[name] for run in runs] for runs in (sound, faulty)))
        assert decibels(figure) == near(expected, 0.2)


@pytest.mark.parametrize("name", ["mobile", "encoder", "llama"])
@pytest.mark.parametrize("every", [1, 7])
def test_a_sound_device_in_float16_is_not_accused(twinlens, in_onnx, name, every):
    network = in_onnx(name)
    runs = devices.thinned(devices.Device(network.path, in_half=True).run(network.samples), every)
    result = recorded(twinlens, network, devices.in_half(runs, twinlens.folder / "dump"))
    assert not result["findings"]
    assert "computes what the file says" in result["verdict"]["detail"]


@pytest.mark.parametrize("fault", devices.FAULTS)
def test_each_fault_is_found_behind_a_mask(twinlens, in_onnx, fault):
    network = in_onnx("encoder")
    device = devices.Device(network.path, in_half=True)
    culprit = [node.name for node in device.nodes if node.op_type == "MatMul"][4]
    runs = devices.thinned(device.run(network.samples, {culprit: fault}), 5)
    result = recorded(twinlens, network, devices.in_half(runs, twinlens.folder / "dump"))
    assert culprit in result["findings"][0]["nodes"]
    assert result["verdict"]["health"] in ("bad", "doubtful")


@pytest.mark.parametrize("fill", [-1e4, -1e9, -np.inf])
@pytest.mark.parametrize("fault", [None, "ignores the mask", "scales the scores"])
def test_a_mask_hides_no_fault(twinlens, fill, fault):
    model, samples = networks.masked_attention(fill), networks.sequences()
    path = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
    device = devices.Device(path)
    softmax = next(at for at, node in enumerate(device.nodes) if node.op_type == "Softmax")
    product, masking = device.nodes[softmax - 2 : softmax]
    faults = {
        "ignores the mask": {masking.name: lambda kernel, inputs: inputs[0]},
        "scales the scores": {product.name: devices.scales_wrongly},
    }.get(fault, {})
    names = (masking.output[0], device.nodes[-1].output[0])
    runs = [{name: run[name] for name in names} for run in device.run(samples, faults)]
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    dump = devices.in_half(runs, twinlens.folder / "dump")
    (result,) = twinlens.report(path, "--inputs", inputs, "--recorded", dump)["candidates"]
    assert [set(faults) <= set(each["nodes"]) for each in result["findings"]] == [True] * len(
        faults
    )


@pytest.mark.parametrize("share", [0.2, 1])
def test_levels_may_be_off_by_one_but_not_all(twinlens, in_onnx, share):
    network = in_onnx("residual 11")
    path = onnx_files.static(network.path, network.samples, "device.onnx")
    device, draw = devices.Device(path), np.random.default_rng(0)
    first = next(node for node in device.nodes if node.op_type == "QuantizeLinear")

    def shifted(kernel, inputs):
        levels = kernel(inputs)
        return levels + ((draw.random(levels.shape) < share) & (levels < 127)).astype(np.int8)

    runs = device.run(network.samples, {first.name: shifted})
    result = recorded(twinlens, network, devices.as_npz(runs, twinlens.folder / "d"), path=path)
    assert [f["nodes"] for f in result["findings"]] == ([[first.name]] if share == 1 else [])


def test_random_numbers_are_no_fault(twinlens):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    noisy (float[4,16] x) => (float[4,16] y) { noise = RandomNormalLike(x) y = Add(x, noise) }"""
    path = onnx_files.from_text(text, twinlens.folder / "model.onnx")
    (result,) = twinlens.report(path, "--random", 4, "--runtime", "onnxruntime")["candidates"]
    assert not result["findings"]


def test_nan_in_a_dump_without_names(twinlens, in_onnx):
    network = in_onnx("llama")
    device = devices.Device(network.path)
    culprit = next(node.name for node in device.nodes if node.op_type == "Sigmoid")
    runs = device.run(network.samples, {culprit: lambda kernel, x: kernel(x) * np.float32("nan")})
    runs = [run | {"again": list(run.values())[-1]} for run in runs]
    result = recorded(twinlens, network, devices.without_names(runs, twinlens.folder / "dump"))
    assert culprit in result["findings"][0]["nodes"]


def test_what_was_not_recorded_has_no_figure(twinlens, in_onnx):
    network = in_onnx("residual 11")
    runs = [dict(list(r.items())[:2]) for r in devices.Device(network.path).run(network.samples)]
    dump = devices.as_npz([r | {"scratch": np.ones(5)} for r in runs], twinlens.folder / "dump")
    arguments = (network.path, "--inputs", network.inputs, "--recorded", dump)
    report = twinlens.report(*arguments, "--fail-under", 10, code=1)
    (result,) = report["candidates"]
    assert "sqnr_db" not in result["outputs"][0]
    assert not result["metrics"]
    measured = [pair["candidate"]["value"] for pair in result["pairs"][1:] if "activation" in pair]
    assert measured == list(runs[0])[-1:]  # A convolution and its ReLU are one pair.
    assert result["verdict"]["health"] == "doubtful"
    assert result["device"]["unmatched"] == ["scratch"]
    assert "scratch" in report["warnings"][0]


@pytest.mark.parametrize("form", ["levels", "unsigned raw", "real values"])
@pytest.mark.parametrize("is_faulty", [False, True])
def test_levels_under_the_float_tensors_names(twinlens, in_onnx, form, is_faulty):
    network = in_onnx("residual 11")
    path = onnx_files.static(network.path, network.samples, "device.onnx")
    device, culprit = devices.Device(path), onnx_files.weighted_nodes(network.path)[1]
    runs = device.run(network.samples, {culprit: devices.saturates} if is_faulty else None)
    rounding = [n for n in device.nodes if n.op_type == "QuantizeLinear" and n.input[0] in runs[0]]

    def dumped(run, node):
        levels = run[node.output[0]]
        scale, zero = (device.weights[name] for name in node.input[1:])
        if form == "real values":
            return (levels.astype(np.float32) - zero) * scale
        return levels if form == "levels" else (levels.astype(int) + 128).astype(np.uint8)

    runs = [{node.input[0]: dumped(run, node) for node in rounding} for run in runs]
    write = devices.as_raw_files if form == "unsigned raw" else devices.as_npz
    result = recorded(twinlens, network, write(runs, twinlens.folder / "dump"), path=path)
    assert [f["nodes"][0] for f in result["findings"]] == ([culprit] if is_faulty else [])
    assert (output_sqnrs(result)[0] > 100) != is_faulty
    notes = {key for each in result["device"]["tensors"] for key in each}
    assert ("dequantized" in notes) == (form != "real values")
    assert ("channels_last" in notes) == (form == "unsigned raw")


def test_fused_layers_keep_the_first_name_or_join_both(twinlens, in_onnx):
    network = in_onnx("residual 11")
    device = devices.Device(network.path)
    (conv, relu), (second, its_relu) = device.nodes[:2], device.nodes[2:4]
    assert (relu.op_type, its_relu.op_type) == ("Relu", "Relu")
    names = {conv.output[0]: relu.output[0], f"{second.name} + {its_relu.name}": its_relu.output[0]}
    runs = [{a: run[b] for a, b in names.items()} for run in device.run(network.samples)]
    result = recorded(twinlens, network, devices.as_npz(runs, twinlens.folder / "dump"))
    assert not result["findings"]
    assert {t["name"]: t["value"] for t in result["device"]["tensors"]} == names


def test_other_inputs_on_the_device_are_named(twinlens, in_onnx):
    network = in_onnx("residual 11")
    flipped = [(x.flip(1),) for (x,) in network.samples]
    runs = devices.Device(network.path).run(flipped)
    runs = [a | b for a, b in zip(onnx_files.feeds(network.path, flipped), runs, strict=True)]
    (finding,) = recorded(twinlens, network, devices.as_npz(runs, twinlens.folder / "d"))[
        "findings"
    ]
    assert "preprocessing" in finding["remedy"]


def test_a_dump_from_pytorchs_hooks(twinlens):
    model, samples = networks.residual(1), networks.pictures()
    path = recipes.save_model(model, samples[0], twinlens.folder / "float.pt2")
    name, faulty = [(n, m) for n, m in model.named_modules() if isinstance(m, nn.Conv2d)][1]
    faulty.register_forward_hook(lambda module, inputs, result: result.clamp(max=0.2))
    runs = []
    for key, module in model.named_modules():
        if not list(module.children()):
            module.register_forward_hook(lambda m, x, y, k=key: runs[-1].update({k: y.clone()}))
    with torch.no_grad():
        for sample in samples:
            runs.append({})
            model(*sample)
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    dump = recipes.save_samples(runs, twinlens.folder / "dump")
    flags = ("--inputs", inputs, "--recorded", dump, "--reproducer", "out")
    (result,) = twinlens.report(path, *flags)["candidates"]
    (finding,) = result["findings"]
    assert finding["nodes"] == pair_of(result, name)["candidate"]["nodes"][:1]
    x, expected, device = (
        torch.from_numpy(np.load(twinlens.folder / f"out/{stem}_0.npy"))
        for stem in ("input", "expected", "device")
    )
    torch.testing.assert_close(expected, faulty.forward(x))
    torch.testing.assert_close(device, faulty(x))
    assert (twinlens.folder / "out/model.mlir").read_text().count("torch.aten.conv2d") == 1


def test_the_reproducer_runs_in_onnx_runtime(twinlens, in_onnx):
    network = in_onnx("encoder")
    device = devices.Device(network.path)
    culprit = next(node.name for node in device.nodes if node.op_type == "Softmax")
    runs = devices.thinned(device.run(network.samples, {culprit: devices.scales_wrongly}), 6)
    dump, folder = devices.as_npz(runs, twinlens.folder / "dump"), twinlens.folder / "out"
    finding = recorded(twinlens, network, dump, "--reproducer", folder)["findings"][0]
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    nodes = onnx.load(folder / "model.onnx").graph.node
    assert {node.name for node in nodes if node.op_type != "Constant"} == set(finding["nodes"])
    session = onnx_files.session(folder / "model.onnx")
    feed = {x.name: np.load(folder / f"input_{k}.npy") for k, x in enumerate(session.get_inputs())}
    np.testing.assert_allclose(
        session.run(None, feed)[0], np.load(folder / "expected_0.npy"), atol=1e-5
    )
    stretch = finding["evidence"]["stretch"]
    wrong = runs[stretch["worst_sample"]][stretch["value"]]
    np.testing.assert_array_equal(np.load(folder / "device_0.npy"), wrong)
    flags = ("--inputs", network.inputs, "--recorded", dump, "--reproducer", folder)
    assert "exists already" in twinlens.refusal(network.path, *flags)


def without_last(run):
    return dict(list(run.items())[:-1])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda runs: runs[:2], "holds the tensors of 2 samples, but there are 3"),
        (lambda runs: runs * 2, "holds the tensors of 6 samples"),
        (lambda runs: [{n: x[:1] for n, x in r.items()} for r in runs], "has shape 1x8x12x12"),
        (lambda runs: [*runs[:2], {n: x[:1] for n, x in runs[2].items()}], "2.npz: "),
        (lambda runs: [*runs[:2], without_last(runs[2])], "2.npz: lacks"),
        (lambda runs: [{"noise": np.random.rand(2, 8, 12, 12)}] * 3, "by name or by content"),
        (lambda runs: [{n: x.astype(np.int8) for n, x in r.items()} for r in runs], "no scale"),
    ],
)
def test_a_bad_dump_is_refused(twinlens, in_onnx, spoil, words):
    network = in_onnx("residual 11")
    runs = spoil(devices.Device(network.path).run(network.samples))
    dump = devices.as_npz(runs, twinlens.folder / "dump")
    message = twinlens.refusal(network.path, "--inputs", network.inputs, "--recorded", dump)
    assert words in message
    assert str(dump) in message


def optimised_outputs(path, samples):
    session = ort.InferenceSession(path)
    feeds = onnx_files.feeds(path, samples)
    return [list(map(torch.from_numpy, session.run(None, feed))) for feed in feeds]


@pytest.mark.parametrize("name", ["mobile", "bert", "encoder"])
@pytest.mark.parametrize("scheme", ["float", "static", "dynamic"])
def test_sound_optimisations_are_not_accused(twinlens, in_onnx, name, scheme):
    network = in_onnx(name)
    path = network.path
    if scheme == "static":
        path = onnx_files.static(path, network.samples, "sound.onnx", reduce_range=True)
    elif scheme == "dynamic":
        path = onnx_files.dynamic(path, "sound.onnx")
    report = twinlens.report(path, "--inputs", network.inputs, "--runtime", "onnxruntime")
    assert not report["candidates"][0]["findings"]
    assert not any("VNNI" in warning for warning in report["warnings"])


# ONNX Runtime fuses the weight and the product into a kernel that rounds its input to 8 bits.
FOUR_BIT_PRODUCT = """
<ir_version: 10, opset_import: ["" : 21]>
product (float[4,64] x) => (float[4,32] y) {
    [square] a = Mul(x, x)
    [cube] b = Mul(a, x)
    [weight] w = DequantizeLinear<axis = 0, block_size = 32>(levels, scales)
    [product] c = MatMul(b, w)
    [tanh] y = Tanh(c)
}
"""


def test_a_fusion_that_changes_the_result_is_found(twinlens):
    draw = np.random.default_rng(0)
    int4 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
    path = onnx_files.from_text(
        FOUR_BIT_PRODUCT,
        twinlens.folder / "model.onnx",
        levels=draw.integers(-8, 8, (64, 32)).astype(int4),
        scales=np.full((2, 32), 0.01, np.float32),
    )
    samples = networks.rows(64)
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    flags = ("--inputs", inputs, "--runtime", "onnxruntime", "--reproducer", "out")
    (result,) = twinlens.report(path, *flags)["candidates"]
    both = onnx_files.outputs(path, samples), optimised_outputs(path, samples)
    assert output_sqnrs(result) == near(onnx_files.output_sqnrs(*both), 1)
    (finding,) = result["findings"]
    assert (finding["cause"], finding["nodes"]) == ("runtime_differs", ["product"])
    assert finding["evidence"]["level"] == "extended"
    assert finding["evidence"]["kernels"] == ["com.microsoft.MatMulNBits"]
    assert "ORT_ENABLE_BASIC" in finding["remedy"]
    x, expected, device = (
        np.load(twinlens.folder / f"out/{stem}_0.npy") for stem in ("input", "expected", "device")
    )
    cut = twinlens.folder / "out/model.onnx"
    np.testing.assert_allclose(onnx_files.outputs(cut, [(x,)])[0][0], expected, atol=1e-4)
    assert sqnr([expected], [device]) < 50


@pytest.mark.parametrize("quantize", ["static", "dynamic"])
def test_saturation_is_estimated_on_any_cpu(twinlens, quantize):
    layer, samples = nn.Linear(64, 32, bias=False), [(torch.rand(4, 64),) for _ in range(3)]
    source = onnx_files.export(layer.eval(), samples[0], twinlens.folder / "f.onnx", dynamo=False)
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")

    def check(**options):
        if quantize == "static":
            path = onnx_files.static(source, samples, **options)
        else:
            path = onnx_files.dynamic(source, weight_type=QuantType.QInt8, **options)
        return path, twinlens.report(path, "--inputs", inputs, "--runtime", "onnxruntime")

    assert not check(reduce_range=True)[1]["warnings"]
    path, report = check()
    assert "without VNNI" in report["warnings"][0]
    stored = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    weight = next(each for each in stored if each.ndim == 2).astype(int)
    rows = np.concatenate([(x / x.max() * 255).round().numpy() for (x,) in samples])
    pairs = (rows[:, :, None] * weight).reshape(len(rows), 32, 2, 32).sum(2)
    expected = sqnr([pairs.sum(1)], [pairs.clip(-32768, 32767).sum(1)])
    (layer,) = report["candidates"][0]["device"]["saturating"]
    assert layer["estimated_sqnr_db"] == near(expected, 0.5)


def test_a_saturating_lstm_is_estimated_from_its_input(twinlens, in_onnx):
    net = in_onnx("recurrent")
    flags = ("--inputs", net.inputs, "--runtime", "onnxruntime")
    narrow = onnx_files.dynamic(net.path, "narrow.onnx", reduce_range=True)
    assert not twinlens.report(narrow, *flags)["warnings"]
    path = onnx_files.dynamic(net.path, "signed.onnx")
    graph = onnx.load(path).graph
    lstm = next(node for node in graph.node if node.op_type == "DynamicQuantizeLSTM")
    stored = next(each for each in graph.initializer if each.name == lstm.input[1])
    weight = np.concatenate(onnx.numpy_helper.to_array(stored), axis=1).astype(int)
    exact, saturated = [], []
    for (x,) in net.samples:
        scale = float(x.max() - x.min()) / 255
        rows = ((x - x.min()) / scale).round().flatten(0, 1).numpy()
        pairs = (rows[:, :, None] * weight).reshape(len(rows), -1, 2, weight.shape[1]).sum(2)
        offset = float(x.min()) / scale * weight.sum(0)
        exact.append(pairs.sum(1) + offset)
        saturated.append(pairs.clip(-32768, 32767).sum(1) + offset)
    (result,) = twinlens.report(path, *flags)["candidates"]
    assert "would saturate on a CPU without VNNI" in result["verdict"]["detail"]
    (first,) = (layer for layer in result["device"]["saturating"] if layer["node"] == lstm.name)
    assert first["estimated_sqnr_db"] == near(sqnr(exact, saturated), 0.5)


def test_usage_errors(twinlens, quantized):
    reference, candidate, *inputs = quantized
    assert "nothing to compare" in twinlens.refusal(reference, *inputs)
    assert "not an ONNX file" in twinlens.refusal(*quantized, "--runtime", "onnxruntime")
    assert "requires --recorded" in twinlens.refusal(*quantized, "--reproducer", "out")
    assert "missing" in twinlens.refusal(candidate, *inputs, "--recorded", "missing")
    assert "excludes" in twinlens.refusal(*quantized, "--simulate", "float16", "--shard", "0/2")
