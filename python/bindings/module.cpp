#include "module.hpp"

NB_MODULE(_core, module) {
    using namespace hepboost::bindings;
    module.attr("version") = HEPBOOST_VERSION;
    bind_model(module);
    bind_growing(module);
    bind_training(module);
    bind_reweighting(module);
    bind_uniformity(module);
}
