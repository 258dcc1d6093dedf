#include "core/ops/operator_table.h"

#include <array>

namespace twinlens {
namespace {

using enum Metatype;

constexpr auto rows = std::to_array<OperatorRow>({
    {"twinlens", Input, "input"},
    {"twinlens", Control, "loop_start list tuple unpack"},
    {"twinlens", Quantize, "dequantize_axis dequantize_gates dequantize_blocks",
     Trait::Dequantizes},

    {"aten", Convolution,
     "convolution=conv1d=conv2d=conv3d=_convolution=conv_transpose1d=conv_transpose2d="
     "conv_transpose3d"},
    {"aten", Linear, "linear addmm bilinear"},
    {"aten", Matmul,
     "matmul=mm=bmm=mv=dot=linalg_matmul baddbmm addbmm addmv einsum outer inner tensordot "
     "_int_mm _scaled_mm _grouped_mm _sparse_mm"},
    {"aten", Matmul, "_weight_int4pack_mm_for_cpu _weight_int8pack_mm", Trait::PacksWeight},
    {"aten", Embedding,
     "embedding embedding_bag=_embedding_bag=_embedding_bag_forward_only embedding_renorm"},
    {"aten", Recurrent,
     "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell"},
    {"aten", Attention,
     "scaled_dot_product_attention=_scaled_dot_product_flash_attention="
     "_scaled_dot_product_flash_attention_for_cpu=_scaled_dot_product_efficient_attention="
     "_scaled_dot_product_attention_math _native_multi_head_attention "
     "_transformer_encoder_layer_fwd rotary_embedding"},
    {"aten", Normalisation,
     "batch_norm=native_batch_norm=_native_batch_norm_legit=_native_batch_norm_legit_no_training="
     "_native_batch_norm_legit_functional=_batch_norm_no_update=_batch_norm_impl_index="
     "cudnn_batch_norm layer_norm=native_layer_norm group_norm=native_group_norm instance_norm "
     "rms_norm=_fused_rms_norm _weight_norm"},
    {"aten", Activation,
     "relu relu6 hardtanh leaky_relu prelu=_prelu_kernel elu selu celu gelu silu mish glu sigmoid "
     "tanh hardsigmoid hardswish hardshrink softshrink softplus log_sigmoid threshold "
     "softmax=_softmax=_safe_softmax log_softmax=_log_softmax"},
    {"aten", Pooling,
     "max_pool1d=max_pool1d_with_indices max_pool2d=max_pool2d_with_indices "
     "max_pool3d=max_pool3d_with_indices avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d "
     "adaptive_avg_pool2d=_adaptive_avg_pool2d adaptive_avg_pool3d=_adaptive_avg_pool3d "
     "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d max_unpool2d max_unpool3d"},
    {"aten", Resampling,
     "upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d "
     "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d "
     "upsample_bicubic2d upsample_trilinear3d _upsample_bilinear2d_aa _upsample_bicubic2d_aa "
     "grid_sampler=grid_sampler_2d=grid_sampler_3d affine_grid_generator"},
    {"aten", Arithmetic, "add mul=multiply maximum minimum", Trait::Commutative},
    {"aten", Arithmetic,
     "sub=subtract rsub div=divide=true_divide floor_divide remainder fmod neg=negative "
     "abs=absolute sign pow square sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p logit "
     "sin cos tan asin acos atan atan2 sinh cosh erf erfc erfinv floor ceil round trunc frac "
     "clamp=clip clamp_min clamp_max lerp addcmul addcdiv nan_to_num xlogy logaddexp diff "
     "polar complex real imag angle conj=_conj fft_fft fft_ifft fft_rfft fft_irfft fft_fft2 "
     "fft_ifft2 fft_rfft2 fft_irfft2 fft_fftn fft_ifftn stft istft "
     "bitwise_left_shift=__lshift__=__ilshift__ bitwise_right_shift=__rshift__=__irshift__"},
    {"aten", Reduction,
     "sum nansum mean nanmean prod var std var_mean std_mean max min amax amin aminmax argmax "
     "argmin median norm linalg_norm linalg_vector_norm logsumexp cumsum cumprod any all "
     "count_nonzero cosine_similarity pairwise_distance cdist topk sort argsort bincount histc"},
    {"aten", Comparison,
     "eq ne=not_equal logical_and logical_or logical_xor bitwise_and=__and__=__iand__ "
     "bitwise_or=__or__=__ior__ bitwise_xor=__xor__=__ixor__",
     Trait::Commutative},
    {"aten", Comparison,
     "lt=less le=less_equal gt=greater ge=greater_equal logical_not bitwise_not isnan isinf "
     "isfinite isin isclose"},
    {"aten", Reshaping,
     "reshape=view=_unsafe_view=view_copy=view_as=reshape_as=flatten=unflatten=ravel "
     "squeeze=squeeze_copy unsqueeze=unsqueeze_copy permute=permute_copy "
     "transpose=transpose_copy=swapaxes=swapdims t=t_copy numpy_T mT movedim=moveaxis "
     "expand=expand_copy=expand_as=broadcast_to broadcast_tensors meshgrid repeat=tile "
     "repeat_interleave flip roll pixel_shuffle pixel_unshuffle channel_shuffle im2col col2im "
     "unfold as_strided view_as_real view_as_complex atleast_1d atleast_2d atleast_3d "
     "pad=constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
     "replication_pad2d replication_pad3d"},
    {"aten", Concatenation, "cat=concat=concatenate stack hstack vstack"},
    {"aten", Indexing,
     "slice=slice_copy select=select_copy narrow split=split_copy split_with_sizes chunk "
     "tensor_split unbind index=_unsafe_index index_select gather take take_along_dim diagonal "
     "masked_select nonzero where masked_fill masked_scatter index_put index_add index_copy "
     "index_fill scatter scatter_add scatter_reduce slice_scatter select_scatter copy tril triu "
     "one_hot bucketize searchsorted"},
    {"aten", Creation,
     "arange linspace eye zeros ones full empty empty_strided zeros_like ones_like full_like "
     "empty_like new_zeros new_ones new_full new_empty scalar_tensor fill zero hann_window"},
    {"aten", Creation,
     "rand randn randint randperm rand_like randn_like randint_like bernoulli multinomial normal "
     "uniform exponential",
     Trait::Random},
    {"aten", Cast, "to=_to_copy=type_as to_dense to_sparse"},
    {"aten", Identity,
     "dropout=native_dropout=feature_dropout=alpha_dropout=feature_alpha_dropout clone contiguous "
     "detach alias lift_fresh=lift_fresh_copy resolve_conj resolve_neg"},
    {"aten", Quantize,
     "fake_quantize_per_tensor_affine=fake_quantize_per_tensor_affine_cachemask="
     "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams "
     "fake_quantize_per_channel_affine=fake_quantize_per_channel_affine_cachemask "
     "fused_moving_avg_obs_fake_quant=_fused_moving_avg_obs_fq_helper="
     "_fused_moving_avg_obs_fq_helper_functional _fake_quantize_learnable_per_tensor_affine "
     "_fake_quantize_learnable_per_channel_affine quantize_per_tensor quantize_per_channel "
     "quantize_per_tensor_dynamic",
     Trait::FakeQuantizes},
    {"aten", Quantize, "dequantize", Trait::Unwraps},
    {"prim", Assertion, "RaiseException"},
    {"prim", Identity, "data"},
    {"aten", Shape,
     "sym_size sym_numel sym_stride sym_storage_offset item=_local_scalar_dense is_nonzero"},
    {"aten", Assertion,
     "_assert_tensor_metadata _assert_scalar _assert_async sym_constrain_range "
     "sym_constrain_range_for_size"},

    {"quantized_decomposed", Quantize,
     "quantize_per_tensor quantize_per_channel quantize_per_token quantize_per_channel_group",
     Trait::Quantizes},
    {"quantized_decomposed", Quantize,
     "dequantize_per_tensor dequantize_per_channel dequantize_per_token "
     "dequantize_per_channel_group",
     Trait::Dequantizes},
    {"quantized_decomposed", Quantize, "fake_quant_per_channel", Trait::FakeQuantizes},
    {"quantized_decomposed", Quantize,
     "choose_qparams choose_qparams_symmetric choose_qparams_per_token "
     "choose_qparams_per_token_asymmetric _choose_qparams_per_token_asymmetric_impl",
     Trait::ChoosesScale},
    {"quantized_decomposed", Cast, "convert_element_type"},
    {"torchao", Quantize, "quantize_affine quantize_affine_float8_non_decomposed",
     Trait::Quantizes},
    {"torchao", Quantize, "dequantize_affine dequantize_affine_float8_non_decomposed",
     Trait::Dequantizes},
    {"torchao", Quantize, "choose_qparams_affine choose_scale_float8", Trait::ChoosesScale},

    {"higher_order", Control,
     "cond while_loop auto_functionalized=auto_functionalized_v2 with_effects"},
    {"_operator", Shape,
     "add sub mul truediv floordiv mod pow neg pos eq ne lt le gt ge and_ or_ lshift rshift"},
    {"math", Shape, "trunc floor ceil"},
    {"torch", Shape, "sym_not sym_int sym_float sym_ite sym_max sym_min _sym_sqrt"},
});

constexpr auto kernels = std::to_array<KernelRow>({
    {"quantized",
     "conv1d conv2d conv3d conv1d_dynamic conv2d_dynamic conv3d_dynamic conv_transpose1d "
     "conv_transpose2d conv_transpose3d",
     "convolution"},
    {"quantized", "conv1d_relu conv2d_relu conv3d_relu", "convolution relu"},
    {"quantized", "linear linear_dynamic linear_dynamic_fp16", "linear"},
    {"quantized", "linear_relu linear_relu_dynamic linear_relu_dynamic_fp16", "linear relu"},
    {"quantized", "linear_leaky_relu", "linear leaky_relu"},
    {"quantized", "linear_tanh", "linear tanh"},
    {"quantized", "add add_scalar", "add"},
    {"quantized", "add_relu add_scalar_relu", "add relu"},
    {"quantized", "mul mul_scalar", "mul"},
    {"quantized", "mul_relu mul_scalar_relu", "mul relu"},
    {"quantized", "cat", "cat"},
    {"quantized", "cat_relu", "cat relu"},
    {"quantized", "batch_norm batch_norm1d batch_norm2d batch_norm3d", "batch_norm"},
    {"quantized", "batch_norm_relu batch_norm1d_relu batch_norm2d_relu batch_norm3d_relu",
     "batch_norm relu"},
    {"quantized", "layer_norm", "layer_norm"},
    {"quantized", "group_norm", "group_norm"},
    {"quantized", "instance_norm", "instance_norm"},
    {"quantized", "matmul", "matmul"},
    {"quantized", "softmax", "softmax"},
    {"quantized", "sigmoid", "sigmoid"},
    {"quantized", "hardswish", "hardswish"},
    {"quantized", "leaky_relu", "leaky_relu"},
    {"quantized", "elu", "elu"},
    {"quantized", "prelu", "prelu"},
    {"quantized", "relu6", "relu6"},
    {"quantized", "dropout", "dropout"},
    {"quantized", "max_pool2d", "max_pool2d"},
    {"quantized", "embedding_byte embedding_4bit", "embedding"},
    {"quantized", "embedding_bag_byte embedding_bag_4bit", "embedding_bag"},
    {"aten", "quantized_lstm", "lstm"},
    {"aten", "quantized_gru", "gru"},
    {"quantized", "quantized_lstm_cell_dynamic", "lstm_cell"},
    {"quantized", "quantized_gru_cell_dynamic", "gru_cell"},
});

}  // namespace

std::span<const KernelRow> kernel_table() { return kernels; }

std::span<const OperatorRow> operator_table() { return rows; }

}  // namespace twinlens
