#include <algorithm>
#include <vector>

#include "compute/gpu/gpu.h"
#include "concepts/batches.h"
#include "concepts/importance_kernel.h"

namespace whyvec::concepts {
namespace {

using compute::GpuArray;
using Pair = std::array<Encoded, 2>;

// Processes pairs [first, first + pairs.size()).
void break_down_piece(ImportanceKernel kernel, std::span<const Pair> pairs, std::size_t first,
                      const TakeBreakdown& take, const compute::Job& job) {
  compute::Gpu& gpu = *job.gpu();
  const std::size_t count = 2 * pairs.size();
  std::vector<std::uint32_t> starts(count + 1);
  for (std::size_t s = 0; s < count; ++s)
    starts[s + 1] = starts[s] + static_cast<std::uint32_t>(pairs[s / 2][s % 2].code.size());
  compute::Matrix embeddings(count, kernel.dimensions);
  compute::SparseVector codes{std::vector<compute::ConceptNumber>(starts.back()), std::vector<float>(starts.back())};
  job.parallel_for(count, 256, [&](std::size_t begin, std::size_t end) {
    for (std::size_t s = begin; s < end; ++s) {
      const auto [embedding, code] = pairs[s / 2][s % 2];
      std::ranges::copy(embedding, embeddings[s].begin());
      std::ranges::copy(code.numbers, codes.numbers.begin() + starts[s]);
      std::ranges::copy(code.values, codes.values.begin() + starts[s]);
    }
  });

  const GpuArray<float> gpu_embeddings(gpu, embeddings.values());
  const GpuArray<std::uint32_t> gpu_starts(gpu, starts);
  const GpuArray<std::uint16_t> numbers(gpu, codes.numbers);
  const GpuArray<float> activations(gpu, codes.values);
  const GpuArray<ImportanceKernel::Side> gpu_sides(gpu, count);
  const GpuArray<ImportanceKernel::Half> gpu_halves(gpu, starts.back());
  kernel.embeddings = gpu_embeddings.data();
  kernel.starts = gpu_starts.data();
  kernel.numbers = numbers.data();
  kernel.activations = activations.data();
  kernel.sides = gpu_sides.data();
  kernel.halves = gpu_halves.data();
  gpu.launch(kernel, count);
  const auto sides = gpu_sides.download(count);
  const auto halves = gpu_halves.download(starts.back());

  job.parallel_for(pairs.size(), 64, [&](std::size_t begin, std::size_t end) {
    MergedCodes merged;
    for (std::size_t i = begin; i < end; ++i) {
      merged.assign(pairs[i][0].code, pairs[i][1].code);
      Breakdown result{sides[2 * i].score, sides[2 * i].baseline + sides[2 * i + 1].baseline, merged.parts()};
      std::size_t entry = starts[2 * i];
      for (const auto* places : {&merged.of_a, &merged.of_b}) {
        for (const std::uint32_t place : *places) {
          result.parts[place].importance += halves[entry].importance;
          result.parts[place].contribution += halves[entry++].contribution;
        }
      }
      take(first + i, result);
    }
  });
}

}  // namespace

void break_down_on_gpu(const Autoencoder& autoencoder, Metric metric, std::size_t count, const PairAt& pair_at,
                       const TakeBreakdown& take, const compute::Job& job) {
  compute::Gpu& gpu = *job.gpu();
  const Dictionary& dictionary = autoencoder.dictionary();
  const compute::Resident& resident = autoencoder.resident();
  const ImportanceKernel kernel{.metric = metric,
                                .dimensions = static_cast<std::uint32_t>(dictionary.dimensions),
                                .input_length = dictionary.input_length,
                                .directions = resident.copy_of<float>(gpu, dictionary.directions),
                                .squared_lengths = resident.copy_of(gpu, autoencoder.squared_lengths()),
                                .bias = resident.copy_of<float>(gpu, dictionary.bias)};
  const std::size_t most_entries = dictionary.active > 0 ? dictionary.active : autoencoder.size();
  const std::size_t pair_bytes = 2 * (sizeof(float) * dictionary.dimensions + 24 * (most_entries + 1));
  const std::size_t piece = std::min<std::size_t>(1 + gpu.workspace_bytes() / pair_bytes, 16'384);
  std::vector<Pair> pairs;
  for (std::size_t done = 0; done < count; done += piece) {
    pairs.resize(std::min(piece, count - done));
    job.parallel_for(pairs.size(), 256, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) pairs[i] = pair_at(done + i);
    });
    break_down_piece(kernel, pairs, done, take, job);
  }
}

}  // namespace whyvec::concepts
