#pragma once

#include "expressions.hpp"

#include <cstdint>

namespace hepboost::tmva {

/// Evaluates expressions on a tree as TMVA does, but only on demand. Where variables are arrays, each element is an
/// event. Where one has no value, such as Jet_pt[1] with one jet, the entry has no event.
class EventReader {
public:
    /// `description` names the tree in errors.
    EventReader(TTree* tree, double tree_weight, Expressions expressions, std::string description);
    ~EventReader();
    EventReader(const EventReader&) = delete;
    EventReader& operator=(const EventReader&) = delete;

    /// Moves to the next event. After the last, it refuses any NaN or infinite value that was read.
    bool next();

    [[nodiscard]] std::uint64_t entry() const;
    [[nodiscard]] int instance() const;
    [[nodiscard]] std::uint64_t id();
    /// The filler of a varied Snapshot never does.
    [[nodiscard]] bool passes_cut();
    [[nodiscard]] bool is_filler_that_passes_cut();
    [[nodiscard]] float variable(std::size_t index);
    [[nodiscard]] float spectator(std::size_t index);
    [[nodiscard]] float weight();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace hepboost::tmva
