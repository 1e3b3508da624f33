#include "data_set.hpp"

#include "errors.hpp"
#include "stand_in_trees.hpp"

#include <TMVA/Config.h>
#include <TMVA/MethodBase.h>

#include <cmath>
#include <iostream>
#include <sstream>

namespace hepboost::tmva {
namespace {

/// Collects TMVA's log, also where the Factory is silent, and otherwise prints it at the end.
class CollectedLog {
public:
    CollectedLog() {
        TMVA::gConfig().SetSilent(false);
        TMVA::MsgLogger::EnableOutput();
    }
    ~CollectedLog() {
        std::cout.rdbuf(screen_);
        TMVA::gConfig().SetSilent(silent_);
        if (silent_)
            TMVA::MsgLogger::InhibitOutput();
        else
            std::cout << text_.view() << std::flush;
    }
    CollectedLog(const CollectedLog&) = delete;
    CollectedLog& operator=(const CollectedLog&) = delete;

    [[nodiscard]] std::string last_lines(std::size_t count) const {
        const std::string_view text = text_.view();
        std::size_t start = text.size();
        while (count-- > 0 && start > 0 && start != std::string_view::npos)
            start = text.rfind('\n', start - 1);
        return std::string(start == std::string_view::npos ? text : text.substr(start));
    }

private:
    bool silent_ = TMVA::gConfig().IsSilent();
    std::ostringstream text_;
    std::streambuf* screen_ = std::cout.rdbuf(text_.rdbuf());
};

/// TMVA's own exception says only "FATAL error"; the cause is in its log.
TMVA::DataSet& built_data_set(const TMVA::DataSetInfo& info) {
    const CollectedLog log;
    // An earlier job leaves this set, and with IgnoreNegWeightsInTraining NormMode would then zero negative weights.
    TMVA::Event::SetIsTraining(false);
    try {
        return *info.GetDataSet();
    } catch (const std::runtime_error&) {
        refuse("TMVA cannot build the dataset '{}':{}", info.GetName(), log.last_lines(6));
    }
}

} // namespace

const TMVA::DataSet& read_data_set(TMVA::DataSetInfo& info) {
    const TString mark = "without filler"; // Later bookings, and the folds of a CrossValidation, need not look again.
    {
        const StandInTrees trees(info);
        auto& data = built_data_set(info);
        if (trees.were_read()) data.SetTitle(mark);
    }
    auto& data = *info.GetDataSet();
    if (data.GetTitle() != mark) refuse_filler(info);
    data.SetTitle(mark);
    return data;
}

void check_data_set(TMVA::DataSetInfo& info) {
    const auto& data = read_data_set(info);
    struct Sums {
        std::size_t events = 0;
        double weight = 0;
    };
    std::array<Sums, 2> training, testing;
    for (auto [sums, type] : {std::pair{&training, TMVA::Types::kTraining}, {&testing, TMVA::Types::kTesting}})
        for (const auto* event : data.GetEventCollection(type)) {
            ++sums->at(event->GetClass()).events;
            sums->at(event->GetClass()).weight += event->GetOriginalWeight();
        }
    for (int k = 0; k < 2; ++k)
        if (training[k].events == 0) refuse("the class '{}' has no training events", info.GetClassInfo(k)->GetName());
    for (int k = 0; k < 2; ++k) {
        // NormMode turns a negative sum of training weights positive, so only the test events still show it.
        // A token test sample, as with nTest_Signal=1, says nothing.
        const bool tests_negative = 10 * testing[k].events >= training[k].events && testing[k].weight <= 0;
        if (tests_negative || !(training[k].weight > 0 && std::isfinite(training[k].weight)))
            refuse("the weights of the {} {} events of class '{}' sum to zero or less",
                   (tests_negative ? testing : training)[k].events, tests_negative ? "test" : "training",
                   info.GetClassInfo(k)->GetName());
    }
    constexpr int fewest_for_factory = 10;
    if (data.GetNTrainingEvents() < fewest_for_factory)
        refuse("TMVA needs {} training events, and there are {}", fewest_for_factory, data.GetNTrainingEvents());
}

TrainingEvents copy_events(std::span<TMVA::Event* const> events, TMVA::DataSetInfo& info, bool with_digests,
                           ThreadPool& pool) {
    const std::size_t width = info.GetNVariables();
    const auto signal = info.GetSignalClassIndex();
    TrainingEvents copy{width, std::vector<float>(events.size() * width), std::vector<float>(events.size()),
                        std::vector<double>(events.size()),
                        std::vector<std::uint64_t>(with_digests ? events.size() : 0)};
    pool.for_blocks(events.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        for (auto k = begin; k < end; ++k) {
            // Shuffled events are scattered in memory, and so are their values.
            constexpr std::size_t ahead = 8;
            constexpr std::size_t line = 64;
            for (std::size_t byte = 0; k + 2 * ahead < end && byte < sizeof(TMVA::Event); byte += line)
                __builtin_prefetch(reinterpret_cast<const char*>(events[k + 2 * ahead]) + byte);
            for (std::size_t column = 0; k + ahead < end && column < width; column += line / sizeof(float))
                __builtin_prefetch(events[k + ahead]->GetValues().data() + column);

            const TMVA::Event& event = *events[k];
            const bool is_signal = event.GetClass() == signal;
            std::ranges::copy(event.GetValues(), &copy.features[k * width]);
            copy.labels[k] = is_signal ? 1 : 0;
            copy.weights[k] = event.GetOriginalWeight();
            if (with_digests) copy.digests[k] = digest(is_signal, event.GetValues(), event.GetSpectators());
        }
    });
    return copy;
}

Transform transform_of(const TMVA::MethodBase& method) {
    if (method.GetTransformationHandler().GetTransformationList().IsEmpty()) return {};
    return [&method](std::span<float> features) {
        const std::size_t width = method.GetNvar();
        TMVA::Event event(std::vector<float>(width), std::vector<float>(method.GetNTargets()),
                          std::vector<float>(method.DataInfo().GetNSpectators()));
        for (auto row = features.begin(); row != features.end(); row += width) {
            std::copy_n(row, width, event.GetValues().begin());
            std::copy_n(method.GetEvent(&event)->GetValues().begin(), width, row);
        }
    };
}

} // namespace hepboost::tmva
