#include "kernels/training.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

struct Side {
    double first;
    double second;
    double count;

    Side operator-(const Side& part) const { return {first - part.first, second - part.second, count - part.count}; }
};

/// Converts an integer below 2^51 with additions, which every instruction set has in vector form.
inline double to_double(std::int64_t value) {
    constexpr double rounder = 0x1.8p52;
    return __builtin_bit_cast(double, value + __builtin_bit_cast(std::int64_t, rounder)) - rounder;
}

inline Side unpack(const Sums& sums, const Units& units) {
    const std::int64_t count_mask = (std::int64_t{1} << units.count_bits) - 1;
    return {to_double(sums.first) * units.first, to_double(sums.second_and_count >> units.count_bits) * units.second,
            to_double(sums.second_and_count & count_mask) * units.count};
}

/// A fraction, so that two children's scores add up with one division.
struct Score {
    double numerator;
    double denominator;
};

/// The higher, the better the node. Separation indices are TMVA's, times the node's weight and negated, except that
/// Gini is p (1 - p).
template <Criterion Kind>
inline Score score(const Side& side, double l2) {
    const double s = side.first, b = side.second, weight = s + b;
    if constexpr (Kind == Criterion::newton) return {s * s, b + l2};
    if constexpr (Kind == Criterion::chi_square) return {(s - b) * (s - b), weight + l2};
    if constexpr (Kind == Criterion::gini) return {-s * b, weight};
    if constexpr (Kind == Criterion::misclassification) return {s < b ? -s : -b, 1};
    if constexpr (Kind == Criterion::significance) return {-s * __builtin_sqrt(weight), 1};
    if (s <= 0 || b <= 0) return {0, 1};
    if constexpr (Kind == Criterion::gini_laplace) return {-weight * (s + 1) * (b + 1), (weight + 2) * (weight + 2)};
    return {s * __builtin_log2(s / weight) + b * __builtin_log2(b / weight), 1};
}

template <Criterion Kind>
inline bool allowed(const Side& side, const SplitRules& rules) {
    const double weight = Kind == Criterion::newton ? side.second : side.first + side.second;
    const bool no_class_is_negative = Kind == Criterion::newton || ((side.first >= 0) & (side.second >= 0));
    return (side.count >= rules.min_events) & (weight >= rules.min_weight) & (weight > 0) & no_class_is_negative;
}

/// The gain, or zero where it is rounding noise or a child is too small. `best` holds the bits of the largest so far:
/// positive doubles order as their bits do, and an integer maximum vectorises.
template <Criterion Kind>
inline double keep_if_allowed(double gain, double parent, const Side& left, const Side& right, const SplitRules& rules,
                              std::int64_t& best) {
    const bool is_real = gain > 1e-13 * __builtin_fabs(parent);
    gain = allowed<Kind>(left, rules) & allowed<Kind>(right, rules) & is_real ? gain : 0.0;
    const auto bits = __builtin_bit_cast(std::int64_t, gain);
    best = bits > best ? bits : best;
    return gain;
}

template <Criterion Kind>
double gains_of(double* __restrict gains, const Sums* cumulative, std::size_t bins, Sums total,
                const SplitRules rules) {
    const Side whole = unpack(total, rules.units);
    const Score parent_score = score<Kind>(whole, rules.l2);
    const double parent = parent_score.numerator / parent_score.denominator;
    std::int64_t best = 0;
    for (std::size_t bin = 0; bin < bins; ++bin) {
        const Side left = unpack(cumulative[bin], rules.units), right = whole - left;
        const Score l = score<Kind>(left, rules.l2), r = score<Kind>(right, rules.l2);
        const double gain =
            (l.numerator * r.denominator + r.numerator * l.denominator) / (l.denominator * r.denominator) - parent;
        gains[bin] = keep_if_allowed<Kind>(gain, parent, left, right, rules, best);
    }
    return __builtin_bit_cast(double, best);
}

double gains(double* gains, const Sums* cumulative, std::size_t bins, Sums total, const SplitRules& rules) {
    using enum Criterion;
    constexpr double (*by_criterion[])(double*, const Sums*, std::size_t, Sums, SplitRules) = {
        gains_of<newton>,        gains_of<chi_square>,        gains_of<gini>,        gains_of<gini_laplace>,
        gains_of<cross_entropy>, gains_of<misclassification>, gains_of<significance>};
    return by_criterion[static_cast<int>(rules.criterion)](gains, cumulative, bins, total, rules);
}

double coupled_gains(double* __restrict gains, const Sums* cumulative, const double* loose, const double* separated,
                     std::size_t bins, Sums total, const SplitRules& shared_rules) {
    const SplitRules rules = shared_rules;
    const Side whole = unpack(total, rules.units);
    const double all_loose = loose[bins - 1], square = whole.first * whole.first;
    const double parent = square / (whole.second + all_loose + rules.l2);
    std::int64_t best = 0;
    for (std::size_t bin = 0; bin < bins; ++bin) {
        const Side left = unpack(cumulative[bin], rules.units), right = whole - left;
        const double a = left.second + loose[bin] + rules.l2, b = right.second + (all_loose - loose[bin]) + rules.l2;
        const double spring = separated[bin] > 0 ? separated[bin] : 0.0;
        // g' A^-1 g for A = [[a + spring, -spring], [-spring, b + spring]]
        const double gain = (left.first * left.first * b + right.first * right.first * a + spring * square) /
                                (a * b + spring * (a + b)) -
                            parent;
        gains[bin] = keep_if_allowed<Criterion::newton>(gain, parent, left, right, rules, best);
    }
    return __builtin_bit_cast(double, best);
}

} // namespace

const GainKernels gain_kernels{gains, coupled_gains};

} // namespace hepboost::HEPBOOST_ISA
