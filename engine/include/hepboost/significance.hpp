#pragma once

namespace hepboost {

/// The approximate median significance of `signal` events over `background + b_reg`, of which `sigma` is the
/// systematic uncertainty. It is AMS at sigma = 0, zero without signal, and NaN unless the background is positive.
double aams(double signal, double background, double sigma, double b_reg);

} // namespace hepboost
