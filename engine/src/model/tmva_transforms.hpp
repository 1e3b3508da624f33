#pragma once

#include "hepboost/tmva_file.hpp"

namespace hepboost {

struct TmvaTransforms {
    std::vector<Transform> of_features;
    /// A regression's target is `target_offset + target_scale` times what its trees give.
    double target_offset = 0;
    double target_scale = 1;
};

/// `file` is the <MethodSetup> element.
TmvaTransforms read_transforms(const XmlElement& file);

} // namespace hepboost
