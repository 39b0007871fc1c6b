#include "concepts/autoencoder.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <format>
#include <string_view>
#include <utility>

#include "compute/dense.h"
#include "compute/select.h"
#include "concepts/formulas.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec::concepts {
namespace {

using compute::ByteMatrix;
using compute::ConceptNumber;

void check_weights(std::string_view name, std::span<const float> weights, std::size_t expected) {
  if (weights.size() != expected) {
    throw Error(ErrorCode::kInvalidInput,
                std::format("the dictionary's {} has {} values, not {}", name, weights.size(), expected));
  }
  if (!std::isfinite(compute::dot(weights, weights))) {
    throw Error(ErrorCode::kInvalidInput, std::format("the dictionary's {} holds a value that is not finite", name));
  }
}

void check(const Dictionary& dictionary) {
  const std::size_t m = dictionary.concepts();
  const std::size_t d = dictionary.dimensions;
  if (m == 0 || m > kMaxConcepts || d == 0 || d > kMaxDimensions) {
    throw Error(ErrorCode::kInvalidInput,
                std::format("a dictionary has 1 to {} concepts and 1 to {} dimensions, not {} and {}", kMaxConcepts,
                            kMaxDimensions, m, d));
  }
  if (!std::isfinite(dictionary.input_length) || dictionary.input_length < 0) {
    throw Error(ErrorCode::kInvalidInput, "the dictionary's input_length must be finite, and 0 or more");
  }
  if (dictionary.grouped && (dictionary.active == 0 || m % dictionary.active != 0)) {
    throw Error(ErrorCode::kInvalidInput, std::format("{} concepts do not make {} equal groups", m, dictionary.active));
  }
  check_weights("encoder", dictionary.encoder, m * d);
  check_weights("encoder_bias", dictionary.encoder_bias, m);
  check_weights("directions", dictionary.directions, m * d);
  check_weights("bias", dictionary.bias, d);
  check_weights("threshold", dictionary.threshold, dictionary.threshold.empty() ? 0 : m);
  check_weights("gain", dictionary.gain, dictionary.gain.empty() ? 0 : m);
  check_weights("shift", dictionary.shift, dictionary.shift.empty() ? 0 : m);
}

const float* or_null(const std::vector<float>& values) { return values.empty() ? nullptr : values.data(); }

}  // namespace

float input_scale(std::span<const float> embedding, float input_length) {
  return input_length == 0 ? 1 : input_scale(compute::dot(embedding, embedding), input_length);
}

Autoencoder::Autoencoder(Dictionary dictionary) : dictionary_(std::move(dictionary)) {
  check(dictionary_);
  for (std::size_t k = 0; k < size(); ++k) squared_lengths_.push_back(compute::dot(directions()[k], directions()[k]));
}

double Autoencoder::output_scale(double embedding_squared_length) const {
  return concepts::output_scale(embedding_squared_length, dictionary_.input_length);
}

const ByteMatrix& Autoencoder::quantised_encoder() const {
  std::call_once(quantise_once_, [this] {
    const compute::MatrixView encoder{dictionary_.encoder.data(), size(), dictionary_.dimensions};
    quantised_ = std::make_unique<ByteMatrix>(size(), dictionary_.dimensions);
    for (std::size_t k = 0; k < size(); ++k) {
      // Without a limit on their number, concepts are selected by how far they pass their own thresholds.
      const float threshold = dictionary_.active == 0 && !dictionary_.threshold.empty() ? dictionary_.threshold[k] : 0;
      quantised_->set(k, encoder[k], dictionary_.encoder_bias[k] - threshold);
    }
  });
  return *quantised_;
}

void Autoencoder::centre(std::span<const float> embedding, std::span<float> out) const {
  compute::combine(input_scale(embedding, dictionary_.input_length), embedding, -1, dictionary_.bias, out);
}

void Autoencoder::decide(std::span<const float> centred, std::span<const float> estimates,
                         compute::SparseVector& code) const {
  const float slack = 6 * quantised_encoder().noise(centred);
  const std::size_t run = dictionary_.grouped ? size() / dictionary_.active : size();
  code.clear();
  for (std::size_t first = 0; first < size(); first += run)
    decide_among(first, estimates.subspan(first, run), slack, centred, code);
}

void Autoencoder::decide_among(std::size_t first, std::span<const float> estimates, float slack,
                               std::span<const float> centred, compute::SparseVector& code) const {
  thread_local std::vector<std::uint32_t> candidates;
  thread_local compute::SparseVector pre;
  const std::size_t active = dictionary_.grouped ? 1 : dictionary_.active;
  if (active == 0) {
    compute::select_above(estimates, -slack, candidates);
  } else {
    compute::select_largest(estimates, active, compute::kNoScore, slack, candidates);
    std::ranges::sort(candidates);
  }
  for (std::uint32_t& k : candidates) k += static_cast<std::uint32_t>(first);
  pre.numbers.assign(candidates.begin(), candidates.end());
  pre.values.resize(pre.size());
  compute::dot_rows({dictionary_.encoder.data(), size(), centred.size()}, pre.numbers, centred, pre.values.data());
  for (std::size_t i = 0; i < pre.size(); ++i) pre.values[i] += dictionary_.encoder_bias[pre.numbers[i]];
  if (active != 0 && pre.size() > active) {
    compute::select_largest(pre.values, pre.size(), compute::kNoScore, 0, candidates);
    for (std::size_t i = active; i < candidates.size(); ++i) pre.values[candidates[i]] = compute::kNoScore;
  }

  const Gates gates{or_null(dictionary_.threshold), or_null(dictionary_.gain), or_null(dictionary_.shift)};
  for (std::size_t i = 0; i < pre.size(); ++i) {
    const ConceptNumber k = pre.numbers[i];
    if (const float activation = gates.activation(k, pre.values[i]); activation > 0) code.push_back(k, activation);
  }
}

void Autoencoder::encode(compute::MatrixView embeddings, std::span<compute::SparseVector> codes) const {
  assert(codes.size() >= embeddings.rows);
  const ByteMatrix& encoder = quantised_encoder();
  const std::size_t tile = std::min(ByteMatrix::kTile, embeddings.rows);
  compute::Matrix centred(tile, embeddings.columns);
  thread_local compute::AlignedVector<float> estimates;
  estimates.resize(std::max(estimates.size(), tile * encoder.stride()));
  for (std::size_t first = 0; first < embeddings.rows; first += tile) {
    const std::size_t count = std::min(tile, embeddings.rows - first);
    for (std::size_t i = 0; i < count; ++i) centre(embeddings[first + i], centred[i]);
    encoder.multiply(centred.view().slice(0, count), estimates.data());
    for (std::size_t i = 0; i < count; ++i) {
      decide(centred[i], std::span(estimates).subspan(i * encoder.stride(), encoder.stride()), codes[first + i]);
    }
  }
}

compute::SparseVector Autoencoder::encode(std::span<const float> embedding) const {
  compute::SparseVector code;
  encode({embedding.data(), 1, embedding.size()}, {&code, 1});
  return code;
}

float Autoencoder::squared_error(std::span<const float> embedding, compute::SparseView code) const {
  std::vector<float> residual(embedding.size());
  centre(embedding, residual);
  compute::scale(residual, -1);
  compute::add_rows(directions(), code.numbers, code.values.data(), residual);
  return compute::dot(residual, residual);
}

Autoencoder::Fit Autoencoder::fit(const compute::RowSource& embeddings, std::span<const std::uint32_t> rows) const {
  if (rows.empty()) return {};
  const auto count = static_cast<double>(rows.size());
  std::vector<float> centred(embeddings.columns);
  std::vector<double> mean(embeddings.columns);
  Fit result;
  for (const std::uint32_t row : rows) {
    centre(embeddings[row], centred);
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += centred[i] / count;
    result.error += squared_error(embeddings[row], encode(embeddings[row]).view()) / count;
  }
  for (const std::uint32_t row : rows) {
    centre(embeddings[row], centred);
    for (std::size_t i = 0; i < mean.size(); ++i) result.variance += std::pow(centred[i] - mean[i], 2) / count;
  }
  return result;
}

}  // namespace whyvec::concepts
