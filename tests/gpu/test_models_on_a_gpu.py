"""Models that live on a GPU, or were saved there, held against what PyTorch computes there."""

import copy
import os
from pathlib import Path

import pytest
import torch
import torchao.quantization as ao
from torch import nn
from torch.nn.functional import scaled_dot_product_attention

import twinlens
from command.reading import decibels, first, metric_of, near, output_sqnrs, pair_of
from fixtures import networks, recipes, schemes, simulated_gpu, truth
from fixtures.networks import Function

ATEN = torch.ops.aten
# A real GPU adds in another order than the CPU, so a few values round to another level.
TOLERANCE_DB = 0.1


@pytest.fixture(scope="session", autouse=True)
def _with_a_gpu():
    program = os.environ.setdefault(
        "TWINLENS", str(Path(__file__).parents[2] / "build/bin/twinlens")
    )
    simulated_gpu.attach(Path(program).parents[1] / "fixtures/libsimulated_gpu.so")


@pytest.fixture(autouse=True)
def _seeded():
    torch.default_generator.manual_seed(1)


def on_gpu(samples, dtype=None):
    return [tuple(x.to("cuda", dtype) for x in sample) for sample in samples]


def agrees(model, candidate, samples, saved=None):
    """`saved` is another form of the candidate, for Twinlens to take."""
    result = first(twinlens.compare(model, saved or candidate, inputs=samples))
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples), TOLERANCE_DB)
    return result


def test_the_gpu_keeps_its_tensors_apart():
    with pytest.raises(RuntimeError, match="(?i)cpu"):
        torch.ones(2).cuda() + torch.ones(2)
    with pytest.raises(TypeError, match="cuda:0"):
        torch.ones(2).cuda().numpy()


@pytest.mark.parametrize("scheme", schemes.EXPORTED)
def test_each_scheme_gives_the_figures_and_quantizers_of_the_cpu(scheme):
    model, samples = networks.perceptron(16, 32, 16), networks.rows(count=8)
    on_cpu = first(
        twinlens.compare(model, schemes.EXPORTED[scheme](model, samples), inputs=samples)
    )
    model, samples = model.cuda(), on_gpu(samples)
    result = agrees(model, schemes.EXPORTED[scheme](model, samples), samples)
    for layer in "0", "2":
        weights = (decibels(pair_of(each, layer)["weight"]) for each in (result, on_cpu))
        assert next(weights) == near(next(weights), TOLERANCE_DB)
    assert len(result["quantizers"]) == len(on_cpu["quantizers"])


@pytest.mark.parametrize("granularity", [ao.PerTensor(), ao.PerRow()], ids=["tensor", "row"])
def test_float8_activations(granularity):
    if torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("This GPU has no float8.")
    model = networks.perceptron(64, 96, 32).to("cuda", torch.bfloat16)
    candidate = copy.deepcopy(model)
    ao.quantize_(candidate, ao.Float8DynamicActivationFloat8WeightConfig(granularity=granularity))
    result = agrees(model, candidate, on_gpu(networks.rows(64), torch.bfloat16))
    assert [each["bits"] for each in result["quantizers"]] == [8] * 4


def test_a_hugging_face_model_stays_where_it_is_and_can_still_be_moved():
    model = networks.llama(1).model.cuda()
    model.config.use_cache = True
    candidate = schemes.EXPORTED["int8 dynamic"](model, None)
    batches = [{"input_ids": torch.randint(100, (1, n))} for n in (25, 31, 28)]
    report = twinlens.compare(model, candidate, inputs=batches, metric="perplexity")
    assert model.device.type == "cuda"
    logits = ([each(b["input_ids"].cuda()).logits for b in batches] for each in (model, candidate))
    assert output_sqnrs(first(report)) == near([truth.figures(*logits)["sqnr_db"]], TOLERANCE_DB)
    assert candidate.cpu().device.type == "cpu"


def test_a_convolutional_network_with_channels_last():
    model = networks.residual(1).to("cuda", memory_format=torch.channels_last)
    samples = on_gpu(networks.pictures())
    agrees(model, recipes.pt2e(model, samples), samples)


@pytest.mark.parametrize(
    "wrap",
    [torch.compile, nn.DataParallel, lambda model: torch.compile(nn.DataParallel(model))],
    ids=["compiled", "parallel", "both"],
)
def test_a_wrapper_is_left_out(wrap):
    model, samples = networks.perceptron(16, 32, 8).cuda(), on_gpu(networks.rows())
    candidate = recipes.noisy(model)
    batches = [{"input": x, "row": torch.arange(4)} for (x,) in samples]
    result = first(twinlens.compare(wrap(model), wrap(candidate), inputs=batches))
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples), TOLERANCE_DB)
    assert "weight" in pair_of(result, "2")


def test_a_model_with_offloaded_weights_is_refused():
    model = networks.perceptron(16, 32, 8).cuda()
    model[2].to("meta")
    with pytest.raises(twinlens.SaveError, match='"2.weight".*Load all of it'):
        twinlens.compare(model, model, inputs=networks.rows())


@pytest.mark.parametrize("form", ["file", "decomposed", "traced"])
def test_forms_that_users_save(form, tmp_path):
    model, samples = networks.llama(1).cuda(), on_gpu(networks.tokens())
    candidate = recipes.noisy(model)
    saved = {
        "file": lambda: recipes.save_model(candidate, samples[0], tmp_path / "gpu.pt2"),
        "decomposed": lambda: torch.export.export(candidate, samples[0]).run_decompositions(),
        "traced": lambda: torch.jit.trace(candidate, samples[0], check_trace=False),
    }[form]()
    agrees(model, candidate, samples, saved)


def test_weights_that_are_views():
    model, samples = nn.Linear(16, 4), on_gpu(networks.rows())
    model.weight = nn.Parameter(torch.randn(16, 8).cuda()[:, 4:].t())
    model.bias = nn.Parameter(torch.randn(8).cuda()[::2])
    reference, program = recipes.noisy(model), torch.export.export(model, samples[0])
    agrees(reference, model, samples)
    agrees(reference, model, samples, program)
    assert program.state_dict["bias"].stride() == (2,)


@pytest.mark.parametrize("form", [lambda labels: labels, list], ids=["tensor", "list"])
def test_labels(form):
    model, samples, labels = networks.classifier_with_labels(8, 32)
    right = model(torch.cat([x for (x,) in samples])).argmax(1) == labels
    report = twinlens.compare(
        model.cuda(), model, inputs=on_gpu(samples), labels=form(labels.cuda())
    )
    assert metric_of(first(report), "accuracy")["reference"] == right.double().mean().item()


def attention_inputs(queries=8, key_heads=4):
    shapes = (2, 4, queries, 16), (2, key_heads, 8, 16), (2, key_heads, 8, 16), (2, 4, queries, 8)
    return on_gpu([tuple(map(torch.randn, shapes))], torch.float16)


@pytest.mark.parametrize(
    ("kernel", "options", "sizes"),
    [
        ("flash", {"is_causal": True, "scale": 0.5}, {"key_heads": 2}),
        ("flash", {}, {"queries": 3}),
        ("efficient", {"is_causal": True}, {"queries": 3}),
        ("efficient", {"scale": 0.5}, {}),
        ("cudnn", {}, {}),
    ],
)
def test_attention_kernels_are_read_as_attention(kernel, options, sizes):
    """run_decompositions() leaves the kernel that PyTorch chose for the GPU."""
    has_mask = kernel != "flash" and "is_causal" not in options

    def general(_, q, k, v, mask):
        grouped = {"enable_gqa": True} if "key_heads" in sizes else {}
        return scaled_dot_product_attention(
            q, k, v, mask if has_mask else None, **options, **grouped
        )

    def particular(_, q, k, v, mask):
        more = () if kernel == "flash" else (mask if has_mask else None, False)
        attention = getattr(ATEN, f"_scaled_dot_product_{kernel}_attention")
        return attention(q, k, v, *more, **options)[0]

    models, samples = (Function(general), Function(particular)), attention_inputs(**sizes)
    programs = [torch.export.export(each, samples[0]) for each in models]
    assert first(twinlens.compare(*programs, inputs=samples))["outputs"][0]["exact"]
    assert twinlens.diff(*programs).passed


@pytest.mark.parametrize("is_decomposed", [False, True])
def test_a_view_that_relies_on_the_layout_of_a_gpu(is_decomposed):
    """There the result is contiguous after its transpose, so the export has no contiguous()."""

    def attend(m, q, k, v, _):
        return m.out(
            scaled_dot_product_attention(q, k, v).transpose(1, 2).contiguous().view(2, 8, 64)
        )

    model = Function(attend, out=nn.Linear(64, 8)).cuda()
    candidate, samples = recipes.noisy(model), on_gpu(attention_inputs(), torch.float32)
    program = torch.export.export(candidate, samples[0])
    assert "contiguous" not in str(program.graph)
    agrees(model, candidate, samples, program.run_decompositions() if is_decomposed else program)


def test_a_view_that_is_written_to_is_never_replaced_by_a_copy():
    def attend(_, q, k, v, __):
        result = scaled_dot_product_attention(q, k, v)
        result.transpose(1, 2).view(2, 8, 64).relu_()
        return result

    model, samples = Function(attend), on_gpu(attention_inputs(), torch.float32)
    program = torch.export.export(model, samples[0])
    with pytest.raises(twinlens.TwinlensError, match="aten::view"):
        twinlens.compare(program, program, inputs=samples)


def with_packed_int4(x):
    packed, grids = x.new_zeros(1, 3, 32, 4, dtype=torch.int32), x.new_ones(12, 8, 2)
    return ATEN._weight_int4pack_mm(x.reshape(1, 384), packed, 32, grids)


@pytest.mark.parametrize(
    "function",
    [
        lambda q, k, v: ATEN._scaled_dot_product_flash_attention(q, k, v, is_causal=True)[0],
        lambda q, k, v: q + ATEN._scaled_dot_product_flash_attention(q, k, v)[1][..., None].half(),
        lambda q, k, v: with_packed_int4(q),
    ],
    ids=["mask aligned with the last key", "result for the backward pass", "packed int4"],
)
def test_what_only_a_gpu_can_run_has_no_figure(function):
    samples = [attention_inputs(queries=3)[0][:3]]
    models = Function(lambda _, q, k, v: q + 1), Function(lambda _, *qkv: function(*qkv))
    programs = [torch.export.export(each, samples[0]) for each in models]
    with pytest.warns(twinlens.TwinlensWarning, match="no kernel for the CPU"):
        report = twinlens.compare(*programs, inputs=samples)
    assert not report.passed
    assert "cannot be run" in first(report)["outputs"][0]["problem"]
    assert "--diagnose" not in str(report)


@pytest.mark.parametrize("scheme", ["PT2E static", "int4 groups", "int8 dynamic"])
def test_a_repaired_model_runs_on_the_gpu_as_it_is_loaded(scheme, tmp_path):
    model, samples = networks.llama(1).cuda(), on_gpu(networks.tokens(16))
    candidate = schemes.EXPORTED[scheme](model, samples)
    twinlens.repair(model, candidate, inputs=samples, output=tmp_path / "better.pt2", target=45)
    program = torch.export.load(tmp_path / "better.pt2")
    assert all(each.is_cuda for each in program.state_dict.values())
    repaired = program.module()
    agrees(model, repaired, samples, tmp_path / "better.pt2")
    before, after = (truth.output_sqnrs(model, each, samples) for each in (candidate, repaired))
    assert after > before
