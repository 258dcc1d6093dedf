"""Other tools' ways to a good 8-bit ONNX file. Each takes the float file, and returns a model.

Those that search are asked for 30 dB, as a repair is. AIMET needs `pip install aimet-onnx`.
"""

import importlib.util

import numpy as np
import onnx

from fixtures import onnx_files

MOST_NOISE = 1e-3


def judge(source, samples):
    """The feeds, and a function that gives a session's noise on one, as a share of the signal."""
    feeds, expected = onnx_files.feeds(source, samples), onnx_files.outputs(source, samples)
    by_feed = {id(feed): truths[0].numpy() for feed, truths in zip(feeds, expected, strict=True)}
    signal = np.mean([np.square(each).sum() for each in by_feed.values()])

    def noise(session, feed):
        return float(np.square(session.run(None, feed)[0] - by_feed[id(feed)]).sum() / signal)

    return feeds, noise


def nncf_alone(source, samples, is_transformer):
    import nncf

    kind = nncf.ModelType.TRANSFORMER if is_transformer else None
    data = nncf.Dataset(onnx_files.feeds(source, samples))
    return nncf.quantize(onnx.load(source), data, model_type=kind)


def nncf_with_control(source, samples, is_transformer):
    import nncf

    feeds, noise = judge(source, samples)

    last = {}

    def validate(model, items):
        """It is called for each sample, so the session is kept."""
        if last.get("model") is not model:
            last.update(model=model, session=onnx_files.session(model))
        scores = [1 - noise(last["session"], feed) for feed in items]
        return float(np.mean(scores)), scores

    return nncf.quantize_with_accuracy_control(
        onnx.load(source),
        nncf.Dataset(feeds),
        nncf.Dataset(feeds[::4]),
        validate,
        max_drop=MOST_NOISE,
        model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
        # It gives a layer its float weight back without undoing SmoothQuant, which ruins the model.
        advanced_quantization_parameters=nncf.AdvancedQuantizationParameters(
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(convolution=-1, matmul=-1)
        ),
    )


def aimet_simulation(source, feeds):
    import aimet_onnx

    simulation = aimet_onnx.QuantizationSimModel(onnx.load(source), config_file="htp_v73")
    simulation.compute_encodings(feeds)
    return simulation


def aimet_alone(source, samples, _):
    simulation = aimet_simulation(source, onnx_files.feeds(source, samples))
    return simulation.to_onnx_qdq(prequantize_constants=True)


def aimet_mixed(source, samples, _):
    """Its Lite Mixed Precision, which gives ever more of the layers 16-bit activations."""
    import aimet_onnx
    from aimet_onnx import lite_mp

    feeds, noise = judge(source, samples)

    def score(session):
        return -float(np.mean([noise(session, feed) for feed in feeds[::4]]))

    simulation = aimet_simulation(source, feeds)
    scores = aimet_onnx.analyze_per_layer_sensitivity(simulation, score)
    for percent in range(10, 101, 10):
        if -score(simulation.session) <= MOST_NOISE:
            break
        wide = aimet_onnx.int8, aimet_onnx.int16
        lite_mp.flip_layers_to_higher_precision(simulation, scores, percent, wide)
        simulation.compute_encodings(feeds)
    return simulation.to_onnx_qdq(prequantize_constants=True)


PEERS = {"NNCF": nncf_alone, "NNCF with accuracy control": nncf_with_control}
if importlib.util.find_spec("aimet_onnx"):
    PEERS |= {"AIMET": aimet_alone, "AIMET with mixed precision": aimet_mixed}
