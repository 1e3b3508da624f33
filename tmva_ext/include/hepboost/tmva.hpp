#pragma once

#include <Rtypes.h>

#ifdef __CLING__
R__LOAD_LIBRARY(libhepboost_tmva)
#endif
