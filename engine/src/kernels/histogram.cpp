#include "kernels/vector.hpp"
