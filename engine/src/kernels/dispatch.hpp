#pragma once

#include "hepboost/instruction_set.hpp"

// Each file in this folder is compiled once per instruction set, in the namespace hepboost::HEPBOOST_ISA, and defines
// a table of function pointers there. Kernels work on plain pointers and keep their helpers in an unnamed namespace:
// an inline function shared with other files could end up running wide instructions on a processor without them.

/// Declares each instruction set's `const Table name`, and `hepboost::name()`, which returns the one to use.
#ifdef __x86_64__
#define HEPBOOST_DECLARE_KERNELS(Table, name)                                                                          \
    namespace baseline {                                                                                               \
    extern const Table name;                                                                                           \
    }                                                                                                                  \
    namespace avx2 {                                                                                                   \
    extern const Table name;                                                                                           \
    }                                                                                                                  \
    namespace avx512 {                                                                                                 \
    extern const Table name;                                                                                           \
    }                                                                                                                  \
    inline const Table& name() {                                                                                       \
        const InstructionSet set = instruction_set();                                                                  \
        if (set == InstructionSet::avx512) return avx512::name;                                                        \
        return set == InstructionSet::avx2 ? avx2::name : baseline::name;                                              \
    }
#else
#define HEPBOOST_DECLARE_KERNELS(Table, name)                                                                          \
    namespace baseline {                                                                                               \
    extern const Table name;                                                                                           \
    }                                                                                                                  \
    inline const Table& name() { return baseline::name; }
#endif
