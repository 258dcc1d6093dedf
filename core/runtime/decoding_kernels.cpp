// Operators that decode the weights of ONNX's integer operators. The file has no nodes for that,
// since those operators take their weights as levels.
#include <ATen/ops/stack.h>

#include "core/base/error.h"
#include "core/runtime/kernel_table.h"
#include "core/runtime/onnx_kernels.h"

namespace twinlens {
namespace {

using at::Tensor;

template <typename Place>
Tensor dequantized(const Tensor& levels, const Stack& s, Place place) {
  const Tensor& scale = s[1].toTensor();
  Tensor values = levels.to(at::kFloat);
  if (!s[2].isNone()) values = values.sub(place(s[2].toTensor()));
  return values.mul(place(scale)).to(scale.scalar_type());
}

// One scale, or one for each index of an axis.
Stack dequantize_axis(const Stack& s) {
  const Tensor& levels = s[0].toTensor();
  return {dequantized(levels, s, [&](const Tensor& parameters) {
    if (parameters.numel() == 1) return parameters.reshape({});
    std::vector<std::int64_t> shape(static_cast<std::size_t>(levels.dim()), 1);
    const std::int64_t axis = c10::maybe_wrap_dim(s[3].toInt(), levels.dim());
    shape.at(static_cast<std::size_t>(axis)) = levels.size(axis);
    return parameters.dim() > 1 ? parameters : parameters.reshape(shape);
  })};
}

// A recurrent layer's matrices: directions by inputs by gates, with a scale for each direction or
// for each of its gates. The result has the gates before the inputs, as LSTM takes them.
Stack dequantize_gates(const Stack& s) {
  const Tensor& levels = s[0].toTensor();
  const auto by_gate = [&](const Tensor& parameters) {
    return parameters.reshape({levels.size(0), 1, -1});
  };
  return {dequantized(levels, s, by_gate).transpose(1, 2)};
}

// Rows of packed levels, with a scale for each block of columns.
Stack dequantize_blocks(const Stack& s) {
  const auto bits = static_cast<int>(s[3].toInt());
  const std::int64_t block_size = s[4].toInt();
  const std::int64_t columns = s[5].toInt();
  const bool is_typed = s[6].toBool();
  const Tensor levels = unpacked_bits(s[0].toTensor().flatten(1), bits);
  const std::int64_t rows = levels.size(0);
  if (block_size <= 0 || columns <= 0 || columns > levels.size(1)) {
    fail("its weight does not have the sizes that it states");
  }
  const std::int64_t blocks = ((columns - 1) / block_size) + 1;
  const auto by_column = [&](const Tensor& by_block) {
    return by_block.reshape({rows, blocks})
        .repeat_interleave(std::min(block_size, columns), 1)
        .slice(1, 0, columns);
  };
  Tensor values = levels.slice(1, 0, columns).to(at::kFloat);
  if (s[2].isNone()) {
    values.sub_(is_typed ? 0 : 1 << (bits - 1));
  } else if (const Tensor& zero_points = s[2].toTensor(); zero_points.is_floating_point()) {
    values.sub_(by_column(zero_points));
  } else if (is_typed) {
    values.sub_(by_column(unpacked_bits(zero_points.flatten(), bits).slice(0, 0, rows * blocks)));
  } else {  // Each row's zero points start in a byte of their own.
    values.sub_(
        by_column(unpacked_bits(zero_points.reshape({rows, -1}), bits).slice(1, 0, blocks)));
  }
  values = values.mul_(by_column(s[1].toTensor())).to(s[1].toTensor().scalar_type());
  return {s[7].toBool() ? values.t() : values};
}

KernelTable make_decoding_table() {
  KernelTable table;
  const std::string shared = "(Tensor levels, Tensor scale, Tensor? zero_point";
  table.add("twinlens::dequantize_axis" + shared + ", int axis) -> Tensor", dequantize_axis);
  table.add("twinlens::dequantize_gates" + shared + ") -> Tensor", dequantize_gates);
  table.add("twinlens::dequantize_blocks" + shared +
                ", int bits, int block_size, int columns, bool typed, bool transposed) -> Tensor",
            dequantize_blocks);
  return table;
}

}  // namespace

Tensor unpacked_bits(const Tensor& bytes, int bits) {
  std::vector<Tensor> elements;
  // Shifting a signed byte to the right repeats its sign.
  for (int used = bits; used <= 8; used += bits) {
    elements.push_back(bytes.bitwise_left_shift(8 - used).bitwise_right_shift_(8 - bits));
  }
  return at::stack(elements, -1).flatten(-2);
}

std::optional<Kernel> find_decoding_kernel(const Node& node) {
  if (!node.op.starts_with("twinlens::dequantize_")) return std::nullopt;
  static const KernelTable table = make_decoding_table();
  return table.find(node);
}

}  // namespace twinlens
