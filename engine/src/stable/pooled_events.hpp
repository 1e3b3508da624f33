#pragma once

#include "boosting/booster.hpp"
#include "kernels/stability.hpp"

namespace hepboost {

/// How one shift changes the background.
struct BackgroundShift {
    int sides = 1;
    std::vector<int> moved_features;
    /// Its yield less the nominal one. No row comes twice.
    std::vector<Term> difference;
    /// Events that only one of the two samples has. Unlike pairs, they bring their whole statistical noise.
    std::vector<Term> independent;
};

/// A background event and a varied copy of it with other bins.
struct Pair {
    std::uint32_t event;
    std::uint32_t shift;
    float weight; ///< Counts each side that the shift stands for.
};

/// StableBDT's one table: the nominal events, then the varied background events without a nominal one, then a copy
/// for each pair.
class PooledEvents {
public:
    explicit PooledEvents(const Job& job);

    BinnedTable table;
    std::size_t first_copy = 0;
    std::vector<Term> background;
    std::vector<BackgroundShift> shifts;
    std::vector<Pair> pairs; ///< Pair j has its copy in row first_copy + j.

private:
    struct Rows;
    PooledEvents(const Job& job, const std::vector<Rows>& rows);
};

} // namespace hepboost
