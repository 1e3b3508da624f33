#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/table.hpp"
#include "hepboost/thread_pool.hpp"

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hepboost {

class Model;

/// What turns a sum of trees into a prediction: of a value, of the probability of signal, or of a multiplier.
enum class Link { identity, logistic, exponential };

/// What an AdaBoost leaf holds, times its tree's weight: ±1, or 2 purity - 1.
enum class Votes { none, yes_no, purity };

struct TreeSum {
    Forest forest;
    Link link = Link::identity;
    Votes votes = Votes::none;
    std::vector<double> tree_weights = {};                    ///< AdaBoost: each tree's α.
    double lowest = -std::numeric_limits<double>::infinity(); ///< The sum is clamped to these before the link.
    double highest = std::numeric_limits<double>::infinity();
};

/// uBoost: the mean over forests of sigmoid((sum - cut) / width) or, where the width is zero, of sum > cut.
struct Committee {
    std::vector<Forest> forests;
    std::vector<double> cuts;
    std::vector<double> widths;
};

/// A value per cell. A feature's bin is the number of its edges that it reaches, so NaN is in bin 0.
struct Grid {
    std::vector<std::vector<float>> edges;
    std::vector<double> values; ///< The last feature's bin runs fastest.
};

/// An event is scored by `members[fold_of(id, members.size(), seed)]`.
struct Folds {
    std::vector<Model> members;
    std::uint64_t seed = 0;
};

/// The fold of an event, from a hash of its id. Saved models depend on it, so it never changes.
std::size_t fold_of(std::uint64_t event_id, std::size_t folds, std::uint64_t seed);

enum class Output {
    raw,           ///< The sum of trees before the link, such as log-odds.
    prediction,    ///< The probability of signal, the mean vote, the regressed value or the multiplier.
    probabilities, ///< One per class. Of two classes, the background comes first.
    tmva,          ///< What TMVA::Reader gives for the model's weight file.
};

/// A trained model of any kind. It never changes, copies share one body, and any threads may use it at once.
/// Bad input and damaged files throw std::invalid_argument, with the cause.
class Model {
public:
    using Kind = std::variant<TreeSum, Committee, Grid, Folds>;

    struct Definition {
        std::vector<std::string> features;
        Kind kind;
        std::string estimator = {}; ///< A JSON object that only Python interprets, or nothing.
    };

    static constexpr int format_version = 1;
    static constexpr std::size_t most_file_bytes = std::size_t{256} << 20;

    explicit Model(Definition definition);

    /// Reads a plain JSON model file. For gzipped and TMVA files, see hepboost/scorer.hpp.
    static Model load(const std::filesystem::path& path);
    static Model from_json(std::string_view text);
    /// `estimator`, where given, takes the place of the definition's.
    [[nodiscard]] std::string to_json(std::string_view estimator = {}) const;

    [[nodiscard]] const Definition& definition() const;
    [[nodiscard]] const std::vector<std::string>& features() const { return definition().features; }
    [[nodiscard]] bool needs_event_id() const { return std::holds_alternative<Folds>(definition().kind); }
    /// The number of values per event. Throws where the model has no such output.
    [[nodiscard]] std::size_t width(Output output) const;

    /// Scores one event, whose values are in the order of features().
    [[nodiscard]] double score(std::span<const float> event, Output output = Output::prediction) const;
    /// The same for any width, and for models that need an event id.
    void score(std::span<const float> event, std::span<const std::uint64_t> event_id, Output output,
               std::span<double> result) const;
    /// Fills `result` with width(output) values per row. `event_ids` may be empty unless needs_event_id().
    void score(const TableView& table, std::span<const std::uint64_t> event_ids, Output output,
               std::span<double> result, ThreadPool& pool) const;

private:
    struct Body;
    std::shared_ptr<const Body> body_;
};

} // namespace hepboost
