#include "kernels/scoring.hpp"

#include "kernels/vector.hpp"

#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace hepboost::HEPBOOST_ISA {
namespace {

using namespace scoring;
using Floats = Vector<float>;
using Words = Vector<std::uint32_t>;
using Bytes = Vector<std::int8_t>;
using Exits = Vector<std::uint8_t>;

constexpr std::size_t width = lanes<float>;
/// A register of bytes holds four registers of events: byte j of word i is event j × width + i.
constexpr std::size_t byte_width = lanes<std::int8_t>;

template <class To, class From>
To as(From from) {
    return __builtin_bit_cast(To, from);
}

/// table[index % Size]. Small tables are searched in registers.
template <std::size_t Size>
[[gnu::always_inline]] inline Floats look_up(const float* table, Words index) {
#ifdef __AVX512F__
    if constexpr (Size <= width) return _mm512_maskz_permutexvar_ps(0xFFFF, as<__m512i>(index), load<Floats>(table));
    if constexpr (Size == 2 * width)
        return _mm512_permutex2var_ps(load<Floats>(table), as<__m512i>(index), load<Floats>(table + width));
    if constexpr (Size > 2 * width && Size <= 16 * width)
        return (index & std::uint32_t{Size / 2}) != 0 ? look_up<Size / 2>(table + Size / 2, index)
                                                      : look_up<Size / 2>(table, index);
#elif defined(__AVX2__)
    if constexpr (Size <= width) return _mm256_permutevar8x32_ps(load<Floats>(table), as<__m256i>(index));
    if constexpr (Size > width && Size <= 8 * width)
        return _mm256_blendv_ps(look_up<Size / 2>(table, index), look_up<Size / 2>(table + Size / 2, index),
                                as<Floats>(index << (32 - __builtin_ctz(Size))));
#endif
    index &= std::uint32_t{Size - 1};
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
        return Floats{table[index[Lane]]...};
    }(std::make_index_sequence<width>());
}

template <std::size_t Size, std::size_t Half, std::size_t... Lane>
VectorOf<float, Size> interleave(VectorOf<float, Size> a, VectorOf<float, Size> b, std::index_sequence<Lane...>) {
    return __builtin_shufflevector(a, b, (Half * Size / 2 + Lane / 2 + Lane % 2 * Size)...);
}

/// Transposes Size columns of Size rows.
template <std::size_t Size, class T>
void gather_tile(const T* const* rows, std::size_t column, float* destination) {
    VectorOf<float, Size> tile[Size], next[Size];
#pragma GCC unroll 16
    for (std::size_t row = 0; row < Size; ++row)
        tile[row] = __builtin_convertvector(load<VectorOf<T, Size>>(rows[row] + column), VectorOf<float, Size>);
#pragma GCC unroll 4
    for (std::size_t round = 1; round < Size; round *= 2) {
#pragma GCC unroll 8
        for (std::size_t row = 0; row < Size / 2; ++row) {
            next[2 * row] = interleave<Size, 0>(tile[row], tile[row + Size / 2], std::make_index_sequence<Size>());
            next[2 * row + 1] = interleave<Size, 1>(tile[row], tile[row + Size / 2], std::make_index_sequence<Size>());
        }
#pragma GCC unroll 16
        for (std::size_t row = 0; row < Size; ++row)
            tile[row] = next[row];
    }
#pragma GCC unroll 16
    for (std::size_t row = 0; row < Size; ++row)
        store(destination + (column + row) * column_stride, tile[row]);
}

/// The last tile of a row overlaps the one before.
template <std::size_t Size, class T>
void gather_tiles(const T* const* rows, std::size_t features, float* columns) {
    for (std::size_t event = 0; event < block_events; event += Size)
        for (std::size_t column = 0; column < features; column += Size)
            gather_tile<Size>(rows + event, column + Size < features ? column : features - Size, columns + event);
}

template <class T>
void gather_from(const TableView& table, std::size_t first, const std::uint32_t* listed, std::size_t count,
                 float* columns) {
    const T* rows[block_events];
    for (std::size_t event = 0; event < block_events; ++event) {
        const std::size_t kept = event < count ? event : 0;
        rows[event] = static_cast<const T*>(table.data) +
                      static_cast<std::ptrdiff_t>(first + (listed ? listed[kept] : kept)) * table.row_stride;
    }
    if (table.column_stride == 1 && table.columns >= width) return gather_tiles<width>(rows, table.columns, columns);
    if (table.column_stride == 1 && table.columns >= 4) return gather_tiles<4>(rows, table.columns, columns);
    const bool contiguous = table.row_stride == 1 && !listed && count == block_events;
    for (std::size_t column = 0; column < table.columns; ++column) {
        const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(column) * table.column_stride;
        float* destination = columns + column * column_stride;
        if (contiguous)
            for (std::size_t event = 0; event < block_events; ++event)
                destination[event] = static_cast<float>((rows[0] + offset)[event]);
        else
            for (std::size_t event = 0; event < block_events; ++event)
                destination[event] = static_cast<float>(rows[event][offset]);
    }
}

void gather(const TableView& table, std::size_t first, const std::uint32_t* rows, std::size_t count, float* columns) {
    (table.is_double ? gather_from<double> : gather_from<float>)(table, first, rows, count, columns);
}

/// Binary search, for several registers of values at once.
template <std::size_t Size, std::size_t Count>
[[gnu::always_inline]] inline void search(const float* values, const float* thresholds, std::uint32_t levels,
                                          Words (&bins)[Count]) {
    if (levels == 0) return;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < Count; ++k) {
        const Floats threshold = Size == 1 ? Floats{} + thresholds[1] : look_up<Size>(thresholds + Size, bins[k]);
        bins[k] += bins[k];
        bins[k] = load<Floats>(values + k * width) >= threshold ? bins[k] + 1 : bins[k];
    }
    if constexpr (Size < 128) search<2 * Size>(values, thresholds, levels - 1, bins);
}

void quantise(const float* columns, const ByteColumn* byte_columns, std::size_t count, const float* numbers,
              std::uint8_t* bytes) {
    for (std::size_t index = 0; index < count; ++index) {
        const ByteColumn column = byte_columns[index];
        for (std::size_t event = 0; event < block_events; event += 2 * byte_width) {
            Words bins[8] = {};
            search<1>(columns + column.feature * column_stride + event, numbers + column.thresholds, column.levels,
                      bins);
            for (std::size_t half = 0; half < 2; ++half) {
                const Words* four = bins + 4 * half;
                // The top bit is flipped because AVX2 compares only signed bytes.
                store(bytes + index * block_events + event + half * byte_width,
                      (four[0] | four[1] << 8 | four[2] << 16 | four[3] << 24) ^ 0x80808080);
            }
        }
    }
}

/// Where a byte exceeds its limit, the larger of `exits` and `least`. Elsewhere `exits`.
Exits raise(Bytes bytes, Bytes limit, Exits exits, Exits least) {
#ifdef __AVX512F__
    const __mmask64 exceeds = _mm512_cmpgt_epi8_mask(as<__m512i>(bytes), as<__m512i>(limit));
    return as<Exits>(_mm512_mask_max_epu8(as<__m512i>(exits), exceeds, as<__m512i>(exits), as<__m512i>(least)));
#else
    least &= as<Exits>(bytes > limit);
    return exits > least ? exits : least;
#endif
}

constexpr std::size_t block_registers = block_events / byte_width;

[[gnu::always_inline]] inline void find_exits(const Step* step, std::uint32_t steps, const std::uint8_t* bytes,
                                              Exits* exits) {
    // Each event's exit, counted from the step's start and modulo 256. It is 0 for the events in the step's node, and
    // beyond the step's length for all others, so a maximum moves just the former.
    Exits ahead[block_registers] = {};
    std::uint8_t start = 0;
    for (const Step* end = step + steps; step != end; ++step) {
        start += step->advance;
#pragma GCC unroll 16
        for (std::size_t k = 0; k < block_registers; ++k)
            ahead[k] = raise(load<Bytes>(bytes + step->column + k * byte_width), as<Bytes>(Words{} + step->limit),
                             ahead[k] - as<Exits>(Words{} + step->advance), as<Exits>(Words{} + step->length));
    }
#pragma GCC unroll 16
    for (std::size_t k = 0; k < block_registers; ++k)
        exits[k] = ahead[k] + start;
}

/// Adds values[exit] for each event, of `count` values.
template <std::size_t Size = 8>
void add_exits(const float* __restrict values, std::uint32_t count, const Exits* exits, float* __restrict sums) {
    if constexpr (Size < Sweep::most_exits)
        if (count > Size) return add_exits<2 * Size>(values, count, exits, sums);
#pragma GCC unroll 1
    for (std::size_t event = 0; event < block_events; event += byte_width, ++exits)
#pragma GCC unroll 4
        for (std::size_t byte = 0; byte < 4; ++byte) {
            float* sum = sums + event + byte * width;
            store(sum, load<Floats>(sum) + look_up<Size>(values, as<Words>(*exits) >> (8 * byte)));
        }
}

/// Takes each position one level down at a time, so that the loads of different ones overlap.
template <class ValueOf>
[[gnu::always_inline]] inline void descend(const Node* nodes, std::uint32_t* positions, std::size_t count,
                                           std::uint32_t levels, ValueOf value_of) {
    const auto step = [&](std::size_t k) {
        const Node& node = nodes[positions[k]];
        return static_cast<std::uint32_t>(node.left) + (value_of(k, node.feature) >= node.threshold);
    };
    for (; levels > 0; --levels) {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < count; ++k) {
            std::uint32_t next = step(k);
            asm("" : "+r"(next)); // Keeps the compiler from emulating gathers, which is slower.
            positions[k] = next;
        }
        if (levels <= 4) continue;
        std::size_t arrived = 0;
        while (arrived < count && static_cast<std::uint32_t>(nodes[positions[arrived]].left) == positions[arrived])
            ++arrived;
        if (arrived == count) return;
    }
}

[[gnu::noinline]] void add_deep_tree(const Tables& tables, const Sweep& sweep, const float* columns, const Exits* exits,
                                     float* sums) {
    alignas(64) std::uint32_t positions[block_events];
    for (std::size_t event = 0; event < block_events; event += width) {
        const Words exit = as<Words>(exits[event / byte_width]) >> (8 * (event / width % 4));
        store(positions + event, look_up<Sweep::most_exits>(tables.numbers + sweep.exits, exit));
    }
    descend(tables.nodes, positions, block_events, sweep.levels_below,
            [&](std::size_t event, std::size_t feature) { return columns[feature * column_stride + event]; });
    for (std::size_t event = 0; event < block_events; ++event)
        sums[event] += tables.nodes[positions[event]].value;
}

void sum_block(const Tables& tables, const std::uint32_t* first_sweeps, std::size_t trees, const float* columns,
               const std::uint8_t* bytes, float* sums) {
    alignas(64) float partial[block_events] = {};
    __builtin_memset(sums, 0, sizeof partial);
    for (std::size_t lane = 0; lane < group_trees && lane < trees; ++lane) {
        for (std::size_t tree = lane; tree < trees; tree += group_trees)
            for (std::uint32_t index = first_sweeps[tree]; index < first_sweeps[tree + 1]; ++index) {
                const Sweep& sweep = tables.sweeps[index];
                Exits exits[block_registers];
                find_exits(tables.steps + sweep.first_step, sweep.steps, bytes, exits);
                if (sweep.levels_below > 0)
                    add_deep_tree(tables, sweep, columns, exits, partial);
                else
                    add_exits(tables.numbers + sweep.exits, sweep.steps + 1, exits, partial);
            }
        for (std::size_t event = 0; event < block_events; event += width) {
            store(sums + event, load<Floats>(sums + event) + load<Floats>(partial + event));
            store(partial + event, Floats{});
        }
    }
}

/// The exits that one event takes in a register of a group's trees.
template <std::size_t Size>
[[gnu::always_inline]] inline Words exits_of(const Group& group, std::size_t lane, const float* event) {
    const auto goes_right = [&](auto pick) {
        return look_up<Size>(event, pick(group.features)) >= as<Floats>(pick(group.thresholds));
    };
    const auto at = [&](const auto* row) { return load<Words>(row + lane); };
    const auto a = goes_right([&](const auto* rows) { return at(rows[0]); });
    const auto of_two = [&](const auto* rows, std::size_t step) { return a ? at(rows[step]) : at(rows[0]); };
    const auto b = goes_right([&](const auto* rows) { return of_two(rows + 1, 1); });
    const auto of_four = [&](const auto* rows, std::size_t step) {
        return b ? of_two(rows + step, 2 * step) : of_two(rows, 2 * step);
    };
    const auto c = goes_right([&](const auto* rows) { return of_four(rows + 3, 1); });
    return c ? of_four(group.exits + 1, 2) : of_four(group.exits, 2);
}

/// Bit n says whether the event goes right at the twig's node n. Higher bits mean nothing.
template <std::size_t Size>
[[gnu::always_inline]] inline unsigned choices_in(const Twig& twig, const float* event) {
#ifdef __AVX2__
    if constexpr (Size <= 8 * width) {
        const auto* start = reinterpret_cast<const float*>(&twig);
        const Floats values = look_up<Size>(event, load<Words>(start)), thresholds = load<Floats>(start + 8);
#ifdef __AVX512F__
        return _mm512_cmp_ps_mask(values, thresholds, _CMP_GE_OQ);
#else
        return _mm256_movemask_ps(as<__m256>(values >= thresholds));
#endif
    }
#endif
    unsigned choices = 0;
    for (std::size_t node = 0; node < 7; ++node)
        choices |= unsigned{event[twig.features[node]] >= twig.thresholds[node]} << node;
    return choices;
}

/// By the choices in a twig, the leaf that they lead to.
constexpr auto twig_leaves = [] {
    struct {
        std::uint8_t at[128];
    } leaves{};
    for (unsigned choices = 0; choices < 128; ++choices) {
        unsigned node = 0;
        while (node < 7)
            node = 2 * node + 1 + (choices >> node & 1);
        leaves.at[choices] = node - 7;
    }
    return leaves;
}();

template <std::size_t Size>
float sum_groups(const Group* groups, std::size_t count, const Twig* twigs, const Node* nodes, const float* event) {
    Floats partial[group_trees / width] = {};
    // Each stage runs over a batch, so that its loads need not wait for the stores of the one before.
    constexpr std::size_t batch = 16;
    for (std::size_t first = 0; first < count; first += batch) {
        const std::size_t size = count - first < batch ? count - first : batch;
        alignas(64) std::uint32_t exits[batch][group_trees];
        for (std::size_t k = 0; k < size; ++k)
            for (std::size_t lane = 0; lane < group_trees; lane += width)
                store(exits[k] + lane, exits_of<Size>(groups[first + k], lane, event));
        for (std::size_t k = 0; k < size; ++k) {
            const std::uint32_t levels = groups[first + k].levels_below;
            if (levels > Twig::most_levels) {
                descend(nodes, exits[k], groups[first + k].trees, levels,
                        [&](std::size_t, std::size_t feature) { return event[feature]; });
                for (std::uint32_t& exit : exits[k])
                    exit = as<std::uint32_t>(nodes[exit].value);
            } else if (levels > 0) {
                for (std::uint32_t& exit : exits[k]) {
                    std::uint32_t leaf = twig_leaves.at[choices_in<Size>(twigs[exit], event) % 128];
                    asm("" : "+r"(leaf)); // As in descend.
                    exit = as<std::uint32_t>(twigs[exit].leaves[leaf]);
                }
            }
        }
        for (std::size_t k = 0; k < size; ++k)
            for (std::size_t lane = 0; lane < group_trees; lane += width)
                partial[lane / width] += load<Floats>(exits[k] + lane);
    }
    float sum = 0;
    for (std::size_t lane = 0; lane < group_trees; ++lane)
        sum += partial[lane / width][lane % width];
    return sum;
}

template <std::size_t Size = 8>
float sum_event(const Group* groups, std::size_t count, const Twig* twigs, const Node* nodes, const float* event,
                std::size_t features) {
    if constexpr (Size > 8 * width) {
        return sum_groups<std::size_t{1} << 31>(groups, count, twigs, nodes, event);
    } else {
        if (features > Size) return sum_event<2 * Size>(groups, count, twigs, nodes, event, features);
        alignas(64) float padded[Size < width ? width : Size] = {};
        __builtin_memcpy(padded, event, features * sizeof(float));
        return sum_groups<Size>(groups, count, twigs, nodes, padded);
    }
}

void vote(float* values, std::size_t count, float vote_width) {
    if (vote_width > 0)
        for (std::size_t k = 0; k < count; ++k)
            values[k] = 1 / (1 + exponential(-values[k] / vote_width));
    else
        for (std::size_t k = 0; k < count; ++k)
            values[k] = values[k] > 0 ? 1 : 0;
}

} // namespace

const scoring::Kernels scoring_kernels{3 * byte_width / 2 + 16, gather, quantise, sum_block, sum_event<>, vote};

} // namespace hepboost::HEPBOOST_ISA
