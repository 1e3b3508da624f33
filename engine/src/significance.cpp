#include "hepboost/significance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hepboost {

double aams(double signal, double background, double sigma, double b_reg) {
    const double b = background + b_reg;
    if (!(b > 0)) return std::numeric_limits<double>::quiet_NaN();
    if (signal <= 0) return 0;
    // b0 = b + variance × pull, with the root of b0's equation taken so that nothing cancels as sigma goes to zero.
    const double variance = sigma * sigma;
    const double pull =
        2 * signal / (b + variance + std::sqrt((b + variance) * (b + variance) + 4 * signal * variance));
    const double b0 = b + variance * pull;
    // (signal + b) / b0 is 1 + pull.
    const double poisson = 2 * b0 * ((1 + pull) * std::log1p(pull) - pull);
    return std::sqrt(std::max(poisson + variance * pull * pull, 0.0));
}

} // namespace hepboost
