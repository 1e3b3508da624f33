#include "hepboost/instruction_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace hepboost {
namespace {

InstructionSet supported() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vbmi2"))
        return InstructionSet::avx512;
    if (__builtin_cpu_supports("x86-64-v3")) return InstructionSet::avx2;
#endif
    return InstructionSet::baseline;
}

InstructionSet allowed() {
    const char* variable = std::getenv("HEPBOOST_SIMD");
    const std::string name = variable ? variable : "";
    if (name.empty() || name == "avx512") return InstructionSet::avx512;
    if (name == "avx2") return InstructionSet::avx2;
    if (name == "baseline") return InstructionSet::baseline;
    throw std::invalid_argument("HEPBOOST_SIMD is '" + name + "'; use baseline, avx2 or avx512");
}

} // namespace

InstructionSet instruction_set() {
    static const InstructionSet chosen = std::min(supported(), allowed());
    return chosen;
}

} // namespace hepboost
