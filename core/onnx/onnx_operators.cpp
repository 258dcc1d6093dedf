#include "core/onnx/onnx_operators.h"

#include <array>
#include <unordered_map>

#include "core/base/split.h"

namespace twinlens::from_onnx {
namespace {

struct Row {
  std::string_view operators;  // Each as "OnnxName=aten_name", separated by spaces.
  std::string_view inputs = "self other";
  std::string_view float_form;  // The float operator, and then its inputs.
};

constexpr auto rows = std::to_array<Row>({
    {"Conv=convolution ConvTranspose=convolution FusedConv=convolution", "input weight bias sum"},
    {"Gemm=linear FusedGemm=linear MatMul=matmul FusedMatMul=matmul", "input other bias"},
    {"Einsum=einsum Concat=cat", "*tensors"},
    {"LSTM=lstm GRU=gru RNN=rnn_tanh",
     "input weight recurrent_weight bias lengths hx cx peepholes"},
    {"BatchNormalization=batch_norm", "input weight bias running_mean running_var"},
    {"LayerNormalization=layer_norm InstanceNormalization=instance_norm GroupNorm=group_norm "
     "GroupNormalization=group_norm RMSNormalization=rms_norm "
     "SimplifiedLayerNormalization=rms_norm",
     "input weight bias"},
    {"SkipLayerNormalization=layer_norm", "input skip weight bias input_bias"},
    {"SkipSimplifiedLayerNormalization=rms_norm", "input skip weight input_bias"},
    {"EmbedLayerNormalization=embedding",
     "indices segment_ids weight positions segments gamma beta mask position_ids"},
    {"Attention=scaled_dot_product_attention GroupQueryAttention=scaled_dot_product_attention",
     "query key value"},
    {"com.microsoft.Attention=scaled_dot_product_attention", "input other bias mask past"},
    {"MultiHeadAttention=scaled_dot_product_attention", "query key value input_bias mask"},
    {"RotaryEmbedding=rotary_embedding", "self"},
    {"Relu=relu LeakyRelu=leaky_relu Elu=elu Selu=selu Celu=celu Gelu=gelu QuickGelu=silu "
     "Swish=silu Mish=mish Sigmoid=sigmoid Tanh=tanh HardSigmoid=hardsigmoid HardSwish=hardswish "
     "Softplus=softplus ThresholdedRelu=threshold Shrink=softshrink Softmax=softmax "
     "LogSoftmax=log_softmax"},
    {"BiasGelu=gelu FastGelu=gelu", "self input_bias"},
    {"PRelu=prelu", "self weight"},
    {"Clip=hardtanh", "self min_val max_val"},
    {"MaxPool=max_pool2d AveragePool=avg_pool2d GlobalAveragePool=adaptive_avg_pool2d "
     "GlobalMaxPool=adaptive_max_pool2d MaxUnpool=max_unpool2d GridSample=grid_sampler"},
    {"Resize=upsample_bilinear2d", "self roi scales shape"},
    {"Upsample=upsample_bilinear2d", "self scales"},
    {"Add=add Sum=add Sub=sub Mul=mul Div=div Mod=remainder Max=maximum Min=minimum Neg=neg "
     "Abs=abs Sign=sign Sqrt=sqrt Reciprocal=reciprocal Exp=exp Log=log Sin=sin Cos=cos Tan=tan "
     "Asin=asin Acos=acos Atan=atan Sinh=sinh Cosh=cosh Erf=erf Floor=floor Ceil=ceil Round=round "
     "STFT=stft DFT=fft_fft Equal=eq Less=lt LessOrEqual=le Greater=gt GreaterOrEqual=ge "
     "And=logical_and Or=logical_or Xor=logical_xor Not=logical_not BitwiseAnd=bitwise_and "
     "BitwiseOr=bitwise_or BitwiseXor=bitwise_xor BitwiseNot=bitwise_not IsNaN=isnan IsInf=isinf"},
    {"Pow=pow", "self exponent"},
    {"ReduceSum=sum ReduceMean=mean ReduceProd=prod ReduceMax=amax ReduceMin=amin "
     "ReduceL1=linalg_vector_norm ReduceL2=linalg_vector_norm ReduceLogSumExp=logsumexp "
     "ArgMax=argmax ArgMin=argmin CumSum=cumsum Squeeze=squeeze Unsqueeze=unsqueeze",
     "self dim"},
    {"TopK=topk", "self k"},
    {"Reshape=reshape Flatten=reshape Expand=expand", "self shape"},
    {"Transpose=permute DepthToSpace=pixel_shuffle SpaceToDepth=pixel_unshuffle Col2Im=col2im "
     "NonZero=nonzero Trilu=triu OneHot=one_hot Compress=masked_select Cast=to CastLike=to "
     "Identity=alias Shape=sym_size Size=sym_numel EyeLike=eye RandomNormal=randn "
     "RandomNormalLike=randn_like RandomUniform=rand RandomUniformLike=rand_like "
     "Bernoulli=bernoulli Multinomial=multinomial"},
    {"Dropout=dropout", "self p train"},
    {"Tile=repeat", "self repeats"},
    {"Pad=pad", "self pads value dim"},
    {"Slice=slice", "self starts ends dim steps"},
    {"Split=split", "self split"},
    {"Gather=index_select GatherElements=gather GatherND=index ScatterND=index_put "
     "ScatterElements=scatter",
     "self indices updates"},
    {"Where=where", "condition self other"},
    {"Range=arange", "start limit delta"},
    {"ConstantOfShape=full", "shape"},

    {"QuantizeLinear=quantize_per_tensor DequantizeLinear=dequantize "
     "DynamicQuantizeLinear=quantize_per_tensor_dynamic",
     "self scale zero_point"},
    {"QLinearConv=convolution",
     "input input_scale input_zero_point weight weight_scale weight_zero_point output_scale "
     "output_zero_point bias",
     "Conv input weight bias"},
    {"QLinearMatMul=matmul",
     "input input_scale input_zero_point other other_scale other_zero_point output_scale "
     "output_zero_point",
     "MatMul input other"},
    {"QGemm=linear",
     "input input_scale input_zero_point other other_scale other_zero_point bias output_scale "
     "output_zero_point",
     "Gemm input other bias"},
    {"QLinearAdd=add",
     "self self_scale self_zero_point other other_scale other_zero_point output_scale "
     "output_zero_point",
     "Add self other"},
    {"QLinearMul=mul",
     "self self_scale self_zero_point other other_scale other_zero_point output_scale "
     "output_zero_point",
     "Mul self other"},
    {"QLinearWhere=where",
     "condition self self_scale self_zero_point other other_scale other_zero_point output_scale "
     "output_zero_point",
     "Where condition self other"},
    {"QLinearSigmoid=sigmoid", "self self_scale self_zero_point output_scale output_zero_point",
     "Sigmoid self"},
    {"QLinearLeakyRelu=leaky_relu",
     "self self_scale self_zero_point output_scale output_zero_point", "LeakyRelu self"},
    {"QLinearSoftmax=softmax", "self self_scale self_zero_point output_scale output_zero_point",
     "Softmax self"},
    {"QLinearAveragePool=avg_pool2d",
     "self self_scale self_zero_point output_scale output_zero_point", "AveragePool self"},
    {"QLinearGlobalAveragePool=adaptive_avg_pool2d",
     "self self_scale self_zero_point output_scale output_zero_point", "GlobalAveragePool self"},
    // The reader names the further inputs, three for each tensor.
    {"QLinearConcat=cat", "output_scale output_zero_point", "Concat"},
    {"ConvInteger=convolution", "input weight input_zero_point weight_zero_point",
     "Conv input weight"},
    {"MatMulInteger=matmul", "input other input_zero_point other_zero_point", "MatMul input other"},
    {"MatMulIntegerToFloat=matmul",
     "input other input_scale other_scale input_zero_point other_zero_point bias",
     "MatMul input other"},
    {"DynamicQuantizeMatMul=matmul", "input other other_scale other_zero_point bias",
     "MatMul input other"},
    {"MatMulNBits=matmul", "input other other_scale other_zero_point group_indices bias",
     "MatMul input other"},
    {"GatherBlockQuantized=embedding", "weight indices weight_scale weight_zero_point",
     "Gather weight indices"},
    {"QAttention=scaled_dot_product_attention",
     "input other bias input_scale other_scale mask input_zero_point other_zero_point past",
     "com.microsoft.Attention input other bias mask past"},
    {"DynamicQuantizeLSTM=lstm",
     "input weight recurrent_weight bias lengths hx cx peepholes weight_scale weight_zero_point "
     "recurrent_weight_scale recurrent_weight_zero_point",
     "LSTM input weight recurrent_weight bias lengths hx cx peepholes"},
    {"QEmbedLayerNormalization=embedding",
     "indices segment_ids weight positions segments gamma beta mask weight_scale positions_scale "
     "segments_scale gamma_scale beta_scale weight_zero_point positions_zero_point "
     "segments_zero_point gamma_zero_point beta_zero_point",
     "com.microsoft.EmbedLayerNormalization indices segment_ids weight positions segments gamma "
     "beta mask"},
});

std::unordered_map<std::string, OnnxOperator> index_rows() {
  std::unordered_map<std::string, OnnxOperator> index;
  for (const Row& row : rows) {
    const std::vector<std::string> float_form = split(row.float_form, ' ');
    for (const std::string& entry : split(row.operators, ' ')) {
      const std::vector<std::string> names = split(entry, '=');
      OnnxOperator& op = index[names[0]] = {"aten::" + names[1], split(row.inputs, ' ')};
      if (float_form.empty()) continue;
      op.float_operator = float_form[0];
      op.float_inputs.assign(float_form.begin() + 1, float_form.end());
    }
  }
  return index;
}

}  // namespace

const OnnxOperator* find_onnx_operator(std::string_view domain, const std::string& op_type) {
  static const auto index = index_rows();
  if (!domain.empty() && domain != "com.microsoft") return nullptr;
  auto found = index.find(std::string(domain) + '.' + op_type);
  if (found == index.end()) found = index.find(op_type);
  return found == index.end() ? nullptr : &found->second;
}

}  // namespace twinlens::from_onnx
