#pragma once

#include "hepboost/forest.hpp"
#include "hepboost/table.hpp"
#include "hepboost/thread_pool.hpp"
#include "hepboost/transforms.hpp"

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

/// uBoost: the mean over forests of sigmoid(sum / width) or, where the width is zero, of sum > 0.
struct Committee {
    std::vector<Forest> forests;
    double width = 0;
};

/// TMVA's multiclass BDT: the softmax of one forest per class.
struct Multiclass {
    std::vector<Forest> forests;
    std::vector<std::string> classes;
};

/// TMVA's AdaBoostR2: the mean of the third of the forests' sums that lies around their weighted median.
struct Median {
    std::vector<Forest> forests;
    std::vector<double> weights;
};

/// An event is scored by `members[fold_of(id, members.size(), seed)]`.
struct Folds {
    std::vector<Model> members;
    std::uint64_t seed = 0;
};

/// The fold of an event, from a hash of its id. Saved models depend on it, so it never changes.
std::size_t fold_of(std::uint64_t event_id, std::size_t folds, std::uint64_t seed);

enum class Output {
    raw,           ///< The sum of trees before the link, such as log-odds; the logit of a committee's vote.
    prediction,    ///< The probability of signal, the mean vote, the regressed value or the multiplier.
    probabilities, ///< One per class. Of two classes, the background comes first.
    tmva,          ///< What TMVA::Reader gives for the model's weight file.
};

/// A trained model of any kind. It never changes, copies share one body, and any threads may use it at once.
/// Bad input and damaged files throw std::invalid_argument, with the cause.
class Model {
public:
    using Kind = std::variant<TreeSum, Committee, Multiclass, Median, Folds>;

    struct Definition {
        std::vector<std::string> features;
        Kind kind;
        std::vector<Transform> transforms = {}; ///< Applied to the features in order, before the trees.
        bool from_tmva = false;                 ///< Then the prediction is TMVA's response.
        std::string estimator = {};             ///< A JSON object that only Python interprets, or nothing.
    };

    static constexpr int format_version = 1;
    static constexpr std::size_t most_file_bytes = std::size_t{256} << 20;

    explicit Model(Definition definition);

    /// Reads a plain JSON model file. With ROOT, hepboost::load also reads gzipped and TMVA files.
    static Model load(const std::filesystem::path& path);
    static Model from_json(std::string_view text);
    /// `estimator`, where given, takes the place of the definition's.
    [[nodiscard]] std::string to_json(std::string_view estimator = {}) const;

    [[nodiscard]] const Definition& definition() const;
    [[nodiscard]] const std::vector<std::string>& features() const { return definition().features; }
    [[nodiscard]] bool needs_event_id() const { return std::holds_alternative<Folds>(definition().kind); }
    /// "score", "value" or "multiplier": what the prediction is.
    [[nodiscard]] std::string_view quantity() const;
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

/// Throws for more than Model::most_file_bytes.
void check_file_size(std::size_t bytes);

} // namespace hepboost
