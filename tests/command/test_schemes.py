"""Every quantizer, and TorchScript."""

import copy
import math

import pytest
import torch
import torch.ao.quantization as eager
import torchao.quantization as ao
from reading import decibels, near, output_sqnrs, pair_of
from torch import nn

from fixtures import networks, recipes, schemes, truth


def scripted_pair(twinlens, reference, candidate, samples, *flags, convert=torch.jit.trace):
    for name, model in (("r.pt", reference), ("c.pt", candidate)):
        torch.jit.save(convert(model, samples[0]), twinlens.folder / name)
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    report = twinlens.report("r.pt", "c.pt", "--inputs", inputs, *flags)
    expected = truth.output_sqnrs(reference, candidate, samples)
    assert output_sqnrs(report["candidates"][0]) == near(expected)
    return report


@pytest.mark.parametrize("scheme", schemes.EXPORTED | schemes.TRACED)
def test_outputs_and_weights(twinlens, scheme):
    model, samples = networks.perceptron(32, 64, 32, 16), networks.rows(32)
    candidate, path = schemes.save(scheme, model, samples, twinlens.folder)
    reference = recipes.save_model(model, samples[0], twinlens.folder / "reference.pt2")
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    (result,) = twinlens.report(reference, path, "--inputs", inputs, "--sensitivity")["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))
    bits = 4 if "int4" in scheme or "float8" in scheme else 8
    for layer in "024":
        pair = pair_of(result, layer)
        assert 4.5 * bits < decibels(pair["weight"]) < 80
        assert math.isfinite(decibels(pair["local"]))
    assert all("output_without" in quantizer for quantizer in result["quantizers"])
    assert len(result["quantizers"]) >= (0 if "16" in scheme else 3)


@pytest.mark.parametrize(
    "scheme", ["int8 weights", "int8 dynamic", "int4 groups", "float8 weights"]
)
def test_weight_sqnr_of_tensor_subclasses(twinlens, scheme):
    model, samples = networks.perceptron(32, 16), networks.rows(32)
    candidate = schemes.EXPORTED[scheme](model, samples)
    expected = truth.figures([model[0].weight], [candidate[0].weight.dequantize()])["sqnr_db"]
    assert decibels(pair_of(twinlens.compare(model, candidate, samples), "0")["weight"]) == near(
        expected
    )


def weight_sqnr(layer, quantized_layer):
    return truth.figures([layer.weight], [quantized_layer.weight.dequantize()])["sqnr_db"]


@pytest.mark.parametrize("form", ["exported", "decomposed"])
@pytest.mark.parametrize("mapping", ["SYMMETRIC", "ASYMMETRIC"])
def test_dynamic_int8_in_each_spelling(twinlens, each_cpu, mapping, form):
    model, samples = networks.perceptron(32, 64, 16), networks.rows(32)
    config = ao.Int8DynamicActivationInt8WeightConfig(act_mapping_type=ao.MappingType[mapping])
    candidate = schemes.by_config(lambda: config)(model, samples)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    program = torch.export.export(copy.deepcopy(candidate), samples[0])
    assert any(128 in node.args[1:2] for node in program.graph.nodes) == (each_cpu == "VNNI")
    torch.export.save(program.run_decompositions() if form == "decomposed" else program, files[1])

    (result,) = twinlens.report(*files)["candidates"]
    assert result["unmatched"] == {"reference": [], "candidate": []}
    for layer in (0, 2):
        expected = weight_sqnr(model[layer], candidate[layer])
        assert decibels(pair_of(result, str(layer))["weight"]) == near(expected)
    weights = [each for each in result["quantizers"] if each["kind"] == "weight"]
    assert [each["granularity"] for each in weights] == ["channel", "channel"]

    (result,) = twinlens.report(*files, "--keep-float", "0")["candidates"]
    candidate[0] = model[0]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))


def test_decomposed_int8_weights(twinlens):
    """Decomposing renames the scale, so only data flow tells which tensor it is."""
    model, samples = networks.perceptron(32, 16), networks.rows(32)
    candidate = schemes.EXPORTED["int8 weights"](model, samples)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    program = torch.export.export(copy.deepcopy(candidate), samples[0])
    torch.export.save(program.run_decompositions(), files[1])
    (result,) = twinlens.report(*files)["candidates"]
    assert decibels(pair_of(result, "0")["weight"]) == near(weight_sqnr(model[0], candidate[0]))


def test_a_pickle_is_never_executed(twinlens, quantized):
    class Trap:
        def __reduce__(self):
            return open, (str(twinlens.folder / "trace"), "w")

    torch.save(Trap(), twinlens.folder / "x.pt")
    assert "x.pt" in twinlens.refusal(*quantized[:3], "x.pt")
    assert not (twinlens.folder / "trace").exists()


FORMS = {
    "traced": torch.jit.trace,
    "scripted": lambda model, _: torch.jit.script(model),
    "frozen": lambda model, sample: torch.jit.freeze(torch.jit.trace(model, sample)),
}


@pytest.mark.parametrize("form", FORMS)
def test_torchscript_against_export(twinlens, form):
    model, samples = networks.residual(1), networks.pictures()
    candidate = schemes.fx(model, samples)
    torch.jit.save(FORMS[form](candidate, samples[0]), twinlens.folder / "c.pt")
    reference = recipes.save_model(model, samples[0], twinlens.folder / "r.pt2")
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    done = twinlens.run("compare", reference, "c.pt", "--inputs", inputs)
    assert not done.stderr
    (result,) = twinlens.report(reference, "c.pt", "--inputs", inputs)["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))
    assert result["unmatched"] == {"reference": [], "candidate": []}
    expected = truth.figures([model.head.weight], [candidate.head.weight()])["sqnr_db"]
    assert decibels(pair_of(result, "head")["weight"]) == near(expected)


@pytest.mark.parametrize("engine", ["x86", "qnnpack"])
def test_eager_mode_on_each_engine(twinlens, monkeypatch, engine):
    monkeypatch.setattr(torch.backends.quantized, "engine", engine)
    model, samples = networks.with_statistics(networks.unit(3, 8)), networks.pictures()
    wrapped = eager.QuantWrapper(eager.fuse_modules(model, [["0", "1", "2"]])).eval()
    wrapped.qconfig = eager.get_default_qconfig(engine)
    candidate = eager.convert(recipes.calibrated(eager.prepare(wrapped), samples))
    report = scripted_pair(twinlens, model, candidate, samples, "--engine", engine)
    assert report["quantized_engine"] == engine


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_each_recurrent_result_is_scored(twinlens, kind):
    model = nn.Sequential(kind(16, 8, num_layers=2, bidirectional=True)).eval()
    samples = [(torch.randn(5, 2, 16),) for _ in range(3)]
    candidate = schemes.eager_dynamic(model, samples)
    pair = pair_of(scripted_pair(twinlens, model, candidate, samples)["candidates"][0], "0")
    figures = [decibels(result["activation"]) for result in pair["results"]]
    assert figures == near(truth.output_sqnrs(model, candidate, samples))
    weights = candidate[0].get_weight()
    expected = truth.figures([getattr(model[0], name) for name in weights], weights.values())
    assert (decibels(pair["weight"]), pair["change"]) == (near(expected["sqnr_db"]), "quantized")


class Bags(nn.Module):
    def __init__(self):
        super().__init__()
        self.bag = nn.EmbeddingBag(100, 16, mode="sum", include_last_offset=True)

    def forward(self, ids, offsets):
        return self.bag(ids, offsets)


def test_embedding_bags(twinlens):
    model = Bags().eval()
    samples = [(torch.randint(100, (9,)), torch.tensor([0, 4, 9])) for _ in range(3)]
    candidate = eager.quantize_dynamic(
        model, {nn.EmbeddingBag: eager.float_qparams_weight_only_qconfig}
    )
    pair = pair_of(scripted_pair(twinlens, model, candidate, samples)["candidates"][0], "bag")
    expected = truth.figures([model.bag.weight], [candidate.bag.weight()])["sqnr_db"]
    assert decibels(pair["weight"]) == near(expected)


class Winding(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(16, 16)

    def forward(self, x):
        parts = []
        for _ in range(x.size(0)):
            x = self.layer(x).tanh() if bool(x[0, 0] > -9) else -x
            parts.append(x)
        return torch.stack(parts)


def test_scripted_branches_and_loops(twinlens):
    model = Winding().eval()
    report = scripted_pair(
        twinlens, model, recipes.noisy(model), networks.rows(), convert=FORMS["scripted"]
    )
    assert math.isfinite(decibels(pair_of(report["candidates"][0], "layer")["activation"]))


def test_fake_quantized_torchscript(twinlens):
    model, samples = networks.perceptron(16, 16, 4), networks.rows()
    candidate = eager.QuantWrapper(copy.deepcopy(model)).train()
    candidate.qconfig = eager.get_default_qat_qconfig("x86", version=0)
    candidate = recipes.calibrated(eager.prepare_qat(candidate), samples).eval()
    candidate.apply(eager.disable_observer)
    (result,) = scripted_pair(twinlens, model, candidate, samples)["candidates"]
    rounded = candidate.module[0].weight_fake_quant(model[0].weight)
    assert decibels(pair_of(result, "0")["weight"]) == near(
        truth.figures([model[0].weight], [rounded])["sqnr_db"]
    )
