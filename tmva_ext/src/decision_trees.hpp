#pragma once

#include "hepboost/training.hpp"

namespace TMVA {
class MethodBDT;
}

namespace hepboost::tmva {

/// Gives a stock BDT the trained forest, in place of any that it has.
void hand_over(const TrainingResult& result, Method method, TMVA::MethodBDT& bdt);

} // namespace hepboost::tmva
