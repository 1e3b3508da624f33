#pragma once

namespace hepboost {

/// avx512 includes VBMI and VBMI2, so it means Ice Lake, Zen 4 or later.
enum class InstructionSet { baseline, avx2, avx512 };

/// The best set that this processor has, or the lower one that the environment variable HEPBOOST_SIMD names.
InstructionSet instruction_set();

} // namespace hepboost
