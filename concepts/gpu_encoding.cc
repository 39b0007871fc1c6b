#include <algorithm>
#include <vector>

#include "compute/gpu/gpu.h"
#include "concepts/batches.h"
#include "concepts/encoding_kernels.h"

namespace whyvec::concepts {

using compute::GpuArray;

void encode_on_gpu(const Autoencoder& autoencoder, const EmbeddingAt& embedding_at,
                   std::span<compute::SparseVector> codes, const compute::Job& job) {
  compute::Gpu& gpu = *job.gpu();
  const Dictionary& dictionary = autoencoder.dictionary();
  const auto resident = [&](const std::vector<float>& values) {
    return autoencoder.resident().copy_of<float>(gpu, values);
  };
  const auto d = static_cast<std::uint32_t>(dictionary.dimensions);
  const auto m = static_cast<std::uint32_t>(autoencoder.size());
  const auto active = static_cast<std::uint32_t>(dictionary.active);
  const compute::MatrixView encoder{resident(dictionary.encoder), m, d};
  CodeKernel pick{.encoder_bias = resident(dictionary.encoder_bias),
                  .gates = {resident(dictionary.threshold), resident(dictionary.gain), resident(dictionary.shift)},
                  .concepts = m,
                  .run = dictionary.grouped ? m / active : m,
                  .active = dictionary.grouped ? 1 : active,
                  .room = std::min(m, active > 0 ? active : 64)};

  const std::size_t row_bytes = sizeof(float) * (2 * std::size_t{d} + m) + sizeof(CodeKernel::Entry) * m;
  const std::size_t piece = std::min(codes.size(), 1 + gpu.workspace_bytes() / row_bytes);
  compute::Matrix gathered(piece, d);
  const GpuArray<float> embeddings(gpu, piece * d);
  const GpuArray<float> centred(gpu, piece * d);
  const GpuArray<float> products(gpu, piece * m);
  const GpuArray<std::uint32_t> counts(gpu, piece);
  pick.products = products.data();
  pick.counts = counts.data();
  for (std::size_t done = 0; done < codes.size(); done += piece) {
    const std::size_t count = std::min(piece, codes.size() - done);
    job.parallel_for(count, 256, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) std::ranges::copy(embedding_at(done + i), gathered[i].begin());
    });
    embeddings.upload(gathered.values().first(count * d));
    gpu.launch(CentreKernel{.embeddings = embeddings.data(),
                            .dimensions = d,
                            .input_length = dictionary.input_length,
                            .mean = resident(dictionary.bias),
                            .centred = centred.data()},
               count);
    gpu.multiply({centred.data(), count, d}, encoder, products.data(), m, compute::Gpu::Precision::kFull);

    std::vector<std::uint32_t> sizes;
    GpuArray<CodeKernel::Entry> entries;
    do {  // A dictionary without a limit may need more room.
      if (!sizes.empty()) pick.room = std::ranges::max(sizes);
      entries = GpuArray<CodeKernel::Entry>::zeros(gpu, count * pick.room);
      pick.entries = entries.data();
      gpu.launch(pick, count);
      sizes = counts.download(count);
    } while (std::ranges::max(sizes) > pick.room);

    std::vector<CodeKernel::Entry> found = entries.download(entries.size());
    job.parallel_for(count, 256, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        const auto own = std::span(found).subspan(i * pick.room, sizes[i]);
        std::ranges::sort(own, {}, &CodeKernel::Entry::number);
        codes[done + i].clear();
        for (const auto [k, activation] : own)
          codes[done + i].push_back(static_cast<compute::ConceptNumber>(k), activation);
      }
    });
  }
}

}  // namespace whyvec::concepts
