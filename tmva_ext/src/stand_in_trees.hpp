#pragma once

#include <memory>
#include <vector>

namespace TMVA {
class DataSetInfo;
}

namespace hepboost::tmva {

/// While this lives, TMVA reads a loader's trees through stand-ins. They load only the branches that are used, where
/// TMVA would load all, and they leave out the filler of a varied Snapshot.
class StandInTrees {
public:
    explicit StandInTrees(TMVA::DataSetInfo& info);
    ~StandInTrees();
    StandInTrees(const StandInTrees&) = delete;
    StandInTrees& operator=(const StandInTrees&) = delete;

    /// False where TMVA had its events already.
    [[nodiscard]] bool were_read() const;

private:
    class StandIn;
    std::vector<std::unique_ptr<StandIn>> trees_;
};

/// For events that TMVA has read without stand-ins.
void refuse_filler(TMVA::DataSetInfo& info);

} // namespace hepboost::tmva
