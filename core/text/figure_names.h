// The name of each figure, and the sentence that explains it wherever it is shown.
#pragma once

#include <string_view>

namespace twinlens {

// A figure's label, and its explanation for a tooltip.
struct FigureName {
  std::string_view title;
  std::string_view help;
};

namespace figure {

inline constexpr FigureName sqnr{
    "SQNR",
    "Signal-to-quantization-noise ratio of the candidate's result, including the error of all "
    "earlier layers. Higher is better: at 20 dB the error is a tenth of the signal, and at 40 dB a "
    "hundredth."};
inline constexpr FigureName output_sqnr{
    "Output SQNR",
    "Signal-to-quantization-noise ratio of the worst output, over all samples. Higher is better: "
    "at 20 dB the error is a tenth of the signal, and at 40 dB a hundredth."};
inline constexpr FigureName local_sqnr{
    "Local SQNR",
    "The error that this layer makes itself: its result, compared with the reference's layer on "
    "the same inputs. Higher is better."};
inline constexpr FigureName weight_sqnr{
    "Weight SQNR",
    "The candidate's dequantized weight, compared with the reference's. Batch norm is folded in "
    "where one model folded it. Higher is better."};
inline constexpr FigureName worst_inside{"Worst inside",
                                         "The lowest SQNR of any layer in this module."};
inline constexpr FigureName drop{
    "Drop",
    "The SQNR of this layer's worst input, minus its own SQNR. It is large where error enters."};
inline constexpr FigureName cosine{
    "Cosine", "Cosine similarity of the two results. It is 1 if they differ only in scale."};
inline constexpr FigureName mse{"MSE",
                                "Mean squared error of the candidate's result. Lower is better."};
inline constexpr FigureName max_error{
    "Max error", "The largest difference between the two results, in any element of any sample."};
inline constexpr FigureName agreement{
    "Agreement", "The share of elements that are equal, for integers and booleans."};
inline constexpr FigureName top1{
    "Top-1 agreement",
    "How often both models give their highest score to the same class or token. It needs no "
    "labels, and is not accuracy."};
inline constexpr FigureName kl{
    "KL divergence",
    "How far the candidate's softmax is from the reference's, in nats for each prediction. It is 0 "
    "if they are the same."};
inline constexpr FigureName worst_channel{"Worst channel",
                                          "The output channel with the lowest SQNR."};
inline constexpr FigureName elements{"Elements",
                                     "How many values the histogram counts, over all samples."};
inline constexpr FigureName weights{
    "Weights", "The size of the stored tensors that the graph uses, as the file stores them."};
inline constexpr FigureName device_sqnr{
    "Device SQNR",
    "The device's tensor, compared with what the file computes from the device's own earlier "
    "tensors. It leaves out the error that arrives from before."};
inline constexpr FigureName tolerated{
    "Rounding explains",
    "The lowest device SQNR that rounding explains here, found by running the file with noise."};
inline constexpr FigureName follows{"Follows the file",
                                    "Whether the device's tensors are what the file computes from "
                                    "the device's own earlier tensors, "
                                    "up to rounding."};
inline constexpr FigureName peak{
    "Largest value", "The largest magnitude in the layer's result or weights, in the float model."};
inline constexpr FigureName headroom{
    "Headroom",
    "By how much the layer's values could grow before they overflow the simulated type. Under 1×, "
    "they overflow already."};
inline constexpr FigureName change{"Change", "How the candidate differs from the reference here."};
inline constexpr FigureName gain{
    "Gain",
    "The output's SQNR before and after this change. Both were measured by running the candidate."};

}  // namespace figure

}  // namespace twinlens
