#include "ingest/media/transformers/transformer.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <utility>

#include "compute/dense.h"

namespace whyvec::ingest {
namespace {

using compute::Matrix;

// What a family of models calls the parts of a layer.
struct LayerNames {
  std::string_view layers;
  std::array<std::vector<std::string_view>, 4> linears;  // By slot. Those of one slot are stacked.
  std::array<std::string_view, 2> norms;
  std::array<std::string_view, 4> gains;     // By slot: a vector that scales the outputs, if there is one.
  std::vector<std::string_view> last_norms;  // One of these follows the layers, if each normalises its input.
};

const LayerNames* names_of(std::string_view type) {
  static const LayerNames kBert{"encoder.layer",
                                {{{"attention.self.query", "attention.self.key", "attention.self.value"},
                                  {"attention.output.dense"},
                                  {"intermediate.dense"},
                                  {"output.dense"}}},
                                {"attention.output.LayerNorm", "output.LayerNorm"}};
  static const LayerNames kMpnet{"encoder.layer",
                                 {{{"attention.attn.q", "attention.attn.k", "attention.attn.v"},
                                   {"attention.attn.o"},
                                   {"intermediate.dense"},
                                   {"output.dense"}}},
                                 {"attention.LayerNorm", "output.LayerNorm"}};
  static const LayerNames kVit{"encoder.layer",
                               {{{"attention.attention.query", "attention.attention.key", "attention.attention.value"},
                                 {"attention.output.dense"},
                                 {"intermediate.dense"},
                                 {"output.dense"}}},
                               {"layernorm_before", "layernorm_after"},
                               {},
                               {"layernorm"}};
  static const LayerNames kDino{"encoder.layer",
                                {{kVit.linears[0], kVit.linears[1], {"mlp.fc1"}, {"mlp.fc2"}}},
                                {"norm1", "norm2"},
                                {"", "layer_scale1.lambda1", "", "layer_scale2.lambda1"},
                                {"layernorm"}};
  static const LayerNames kSiglip{"encoder.layers",
                                  {{{"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
                                    {"self_attn.out_proj"},
                                    {"mlp.fc1"},
                                    {"mlp.fc2"}}},
                                  {"layer_norm1", "layer_norm2"},
                                  {},
                                  {"post_layernorm", "final_layer_norm"}};
  if (type == "bert" || type == "roberta" || type == "xlm-roberta") return &kBert;
  if (type == "mpnet") return &kMpnet;
  if (type == "vit") return &kVit;
  if (type == "dinov2") return &kDino;
  return type == "siglip" ? &kSiglip : nullptr;
}

std::optional<compute::Gelu> gelu_in(std::string_view type, const Config& tower) {
  const std::string_view name = tower["hidden_act"].text(type == "siglip" ? "gelu_pytorch_tanh" : "gelu");
  if (name == "gelu") return compute::Gelu::kErf;
  return name == "gelu_pytorch_tanh" || name == "gelu_new" ? std::optional(compute::Gelu::kTanh) : std::nullopt;
}

}  // namespace

bool is_known_transformer(const Config& config) {
  const std::string_view type = config["model_type"].text("");
  return names_of(type) != nullptr && gelu_in(type, config) && !config["auto_map"] &&
         config["position_embedding_type"].text("absolute") == "absolute" && !config["is_decoder"].flag(false) &&
         !config["use_swiglu_ffn"].flag(false) && config["qkv_bias"].flag(true);
}

bool has_transformer_weights(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kWeightsFile, ignored) &&
         is_known_transformer(Config::open(folder / "config.json"));
}

TransformerShape::TransformerShape(std::string_view model_type, const Config& tower)
    : type(model_type),
      width(tower["hidden_size"].count(768)),
      depth(tower["num_hidden_layers"].count(12)),
      heads(tower["num_attention_heads"].count(12)),
      epsilon(static_cast<float>(tower["layer_norm_eps"].number(type == "siglip" || type == "dinov2" ? 1e-6 : 1e-12))),
      gelu(gelu_in(type, tower).value_or(compute::Gelu::kErf)) {
  if (!gelu_in(type, tower)) tower.refuse("an activation other than GELU");
  if (type == "siglip") precise_layers = compute::ceil_div(depth, 4);
  // A class token has no mean over tokens to even out the rounding errors.
  if (type == "vit" || type == "dinov2") precise_layers = depth;
  if (width % heads != 0) tower.refuse("a `hidden_size` that the heads do not divide");
}

template <class Apply>
void Transformer::forward(Matrix& states, std::span<const std::size_t> lengths, const compute::Job& job,
                          const Apply& apply) const {
  const std::size_t d = shape_.width;
  const std::size_t head_width = d / shape_.heads;
  std::vector<std::size_t> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0UZ);
  Matrix normalised(normalises_first_ ? states.rows() : 0, d);
  Matrix projected(states.rows(), 3 * d);
  Matrix attended(states.rows(), d);
  Matrix inner(states.rows(), inner_width_);
  const Matrix& inputs = normalises_first_ ? normalised : states;
  for (std::size_t row = 0; row < normalised.rows(); ++row) norms_[0][0](states[row], normalised[row]);

  // Adds a block's outputs to the states. Either its own norm follows, or the next block's.
  const auto adding = [&](std::size_t block) {
    return [&, block](std::size_t row, std::span<float> outputs) {
      compute::combine(1, states[row], 1, outputs, states[row]);
      const std::size_t norm = normalises_first_ ? block + 1 : block;
      if (norm / 2 == shape_.depth) return (*last_norm_)(states[row], states[row]);
      norms_[norm / 2][norm % 2](states[row], normalises_first_ ? normalised[row] : states[row]);
    };
  };
  for (std::size_t layer = 0; layer < shape_.depth; ++layer) {
    apply(layer, kQueryKeyValue, inputs.view(),
          [&](std::size_t row, std::span<float> outputs) { std::ranges::copy(outputs, projected[row].begin()); });
    job.parallel_for(lengths.size() * shape_.heads, 1, [&](std::size_t i, std::size_t /*end*/) {
      const std::size_t sequence = i / shape_.heads;
      const std::size_t head = i % shape_.heads;
      const float* queries = &projected[starts[sequence]][head * head_width];
      compute::attend({lengths[sequence], head_width, queries, queries + d, queries + 2 * d, 3 * d,
                       &attended[starts[sequence]][head * head_width], d,
                       position_bias_.rows() > 0 ? &position_bias_[head][position_bias_.columns() / 2] : nullptr});
    });
    apply(layer, kAttentionOut, attended.view(), adding(2 * layer));
    apply(layer, kUp, inputs.view(),
          [&](std::size_t row, std::span<float> outputs) { compute::gelu(shape_.gelu, outputs, inner[row]); });
    apply(layer, kDown, inner.view(), adding(2 * layer + 1));
  }
}

Transformer::Transformer(const Weights& weights, const std::string& prefix, TransformerShape shape, Matrix sample,
                         const compute::Job& job, Matrix position_bias)
    : shape_(std::move(shape)), position_bias_(std::move(position_bias)) {
  const LayerNames& names = *names_of(shape_.type);
  const std::size_t d = shape_.width;
  const auto name = [&](std::size_t layer, std::string_view part) {
    return std::format("{}{}.{}.{}", prefix, names.layers, layer, part);
  };
  normalises_first_ = !names.last_norms.empty();
  inner_width_ = weights.rows_of(name(0, names.linears[kUp][0]) + ".weight", d);
  for (std::size_t layer = 0; layer < shape_.depth; ++layer)
    norms_.push_back({weights.layer_norm(name(layer, names.norms[0]), d, shape_.epsilon),
                      weights.layer_norm(name(layer, names.norms[1]), d, shape_.epsilon)});
  for (const std::string_view part : names.last_norms) {
    const std::string norm = prefix + std::string(part);
    if (!last_norm_ && (weights.has(norm + ".weight") || part == names.last_norms.back()))
      last_norm_ = weights.layer_norm(norm, d, shape_.epsilon);
  }

  // Each linear layer is rounded when the sample reaches it.
  std::vector<float> matrix;
  std::vector<float> bias;
  const auto load = [&](std::size_t layer, Slot slot, compute::MatrixView inputs, const compute::Linear::Take& take) {
    matrix.clear();
    bias.clear();
    for (const std::string_view part : names.linears[slot]) {
      const std::size_t outputs = slot == kUp ? inner_width_ : d;
      weights.append(name(layer, part) + ".weight", outputs, inputs.columns, matrix);
      weights.append(name(layer, part) + ".bias", 1, outputs, bias);
    }
    if (!names.gains[slot].empty()) {
      const std::vector<float> gains = weights.vector(name(layer, names.gains[slot]), d);
      for (std::size_t j = 0; j < d; ++j) {
        compute::scale(std::span(matrix).subspan(j * inputs.columns, inputs.columns), gains[j]);
        bias[j] *= gains[j];
      }
    }
    const auto bits = layer < shape_.precise_layers ? compute::Linear::Bits::k16 : compute::Linear::Bits::k8;
    linears_.emplace_back(compute::MatrixView{matrix.data(), bias.size(), inputs.columns}, bias, inputs, bits, job)
        .apply(inputs, take, job);
  };
  forward(sample, std::array{sample.rows()}, job, load);
}

void Transformer::run(Matrix& states, std::span<const std::size_t> lengths, const compute::Job& job) const {
  forward(states, lengths, job,
          [&](std::size_t layer, Slot slot, compute::MatrixView inputs, const compute::Linear::Take& take) {
            linears_[layer * kSlots + slot].apply(inputs, take, job);
          });
}

}  // namespace whyvec::ingest
