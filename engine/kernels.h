#pragma once

#include "concepts/encoding_kernels.h"
#include "concepts/importance_kernel.h"
#include "concepts/training/training_kernels.h"
#include "query/gpu/scan_kernel.h"

namespace whyvec::engine {

template <class... Kernels>
struct KernelList {};

// Every kernel that a compute::Gpu must be able to launch.
using Kernels =
    KernelList<concepts::CentreKernel, concepts::CodeKernel, concepts::ImportanceKernel, concepts::DecodeKernel,
               concepts::StartsKernel, concepts::GradientKernel, concepts::BiasSumKernel, concepts::UpdateKernel,
               concepts::BiasUpdateKernel, query::ScanKernel>;

}  // namespace whyvec::engine
