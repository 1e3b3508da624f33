#pragma once

#include "training_events.hpp"

namespace TMVA {
class DataSet;
class DataSetInfo;
class Event;
class MethodBase;
} // namespace TMVA

namespace hepboost::tmva {

/// Has TMVA read its events, unless it has, and refuses any filler among them.
const TMVA::DataSet& read_data_set(TMVA::DataSetInfo& info);
/// The same, and refuses a sample that cannot be trained on.
void check_data_set(TMVA::DataSetInfo& info);

TrainingEvents copy_events(std::span<TMVA::Event* const> events, TMVA::DataSetInfo& info, bool with_digests,
                           ThreadPool& pool);

Transform transform_of(const TMVA::MethodBase& method);

} // namespace hepboost::tmva
