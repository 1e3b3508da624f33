#include "hepboost/tmva.hpp"
