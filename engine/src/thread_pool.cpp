#include "hepboost/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace hepboost {
namespace {

constexpr int most_threads = 1024;

int usable_cores() {
#ifdef __linux__
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// Tasks follow each other within microseconds, which is sooner than a sleeping thread wakes; so spin first.
template <class T>
void wait_for_change(const std::atomic<T>& value, T old) {
    constexpr int spins = 4000;
    for (int spin = 0; spin < spins; ++spin) {
        if (value.load(std::memory_order_acquire) != old) return;
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    value.wait(old, std::memory_order_acquire);
}

} // namespace

// Each worker starts on its own stretch of the tasks, so that from one call to the next it meets data that are still
// in its cache, and then helps the others from the far end of theirs. The caller waits for tasks, never for threads,
// so a thread that gets no core holds nobody up.
struct ThreadPool::State {
    struct alignas(8) Stretch {
        std::uint32_t begin = 0;
        std::uint32_t end = 0;

        bool operator==(const Stretch&) const = default;
    };
    struct alignas(128) Queue {
        std::atomic<Stretch> tasks;
    };
    static constexpr Stretch stop{1, 0};

    explicit State(int size) : size(size), queues(size) {}

    int size;
    std::vector<Queue> queues;
    std::vector<std::thread> threads;
    std::mutex error_mutex;
    std::exception_ptr error;
    alignas(128) const std::function<void(std::size_t, int)>* work = nullptr;
    alignas(128) std::atomic<std::uint32_t> unfinished = 0;

    /// Returns the number of tasks that it ran.
    std::uint32_t drain(int owner, int worker) {
        std::atomic<Stretch>& tasks = queues[owner].tasks;
        const bool is_own = owner == worker;
        std::uint32_t done = 0;
        for (Stretch left = tasks.load(); left.begin < left.end; left = tasks.load()) {
            if (!tasks.compare_exchange_weak(left, {left.begin + is_own, left.end - !is_own})) continue;
            try {
                (*work)(is_own ? left.begin : left.end - 1, worker);
            } catch (...) {
                const std::scoped_lock lock(error_mutex);
                if (!error) error = std::current_exception();
            }
            ++done;
        }
        return done;
    }

    void take_tasks(int worker) {
        for (int step = 0; step < size; ++step) {
            const std::uint32_t done = drain((worker + step) % size, worker);
            if (done > 0 && unfinished.fetch_sub(done) == done) unfinished.notify_one();
        }
    }

    void serve(int worker) {
        const std::atomic<Stretch>& own = queues[worker].tasks;
        for (Stretch left = own.load(); left != stop; left = own.load())
            if (left.begin < left.end)
                take_tasks(worker);
            else
                wait_for_change(own, left);
    }

    void hand_out(std::size_t worker, Stretch tasks) {
        queues[worker].tasks = tasks;
        if (worker > 0) queues[worker].tasks.notify_one();
    }
};

ThreadPool::ThreadPool(int threads)
    : state_(std::make_unique<State>(threads > 0 ? std::min(threads, most_threads) : usable_cores())) {}

ThreadPool::~ThreadPool() {
    for (std::size_t worker = 1; auto& thread : state_->threads) {
        state_->hand_out(worker++, State::stop);
        thread.join();
    }
}

int ThreadPool::size() const { return state_->size; }

void ThreadPool::run(std::size_t tasks, const std::function<void(std::size_t, int)>& work) {
    State& state = *state_;
    const std::size_t workers = std::min<std::size_t>(state.size, tasks);
    if (workers <= 1) {
        for (std::size_t task = 0; task < tasks; ++task)
            work(task, 0);
        return;
    }
    while (state.threads.size() + 1 < workers)
        state.threads.emplace_back(&State::serve, &state, static_cast<int>(state.threads.size()) + 1);

    state.work = &work;
    state.unfinished = tasks;
    const auto start = [&](std::size_t worker) {
        return static_cast<std::uint32_t>((worker * tasks + workers - 1) / workers);
    };
    for (std::size_t worker = workers; worker-- > 0;)
        state.hand_out(worker, {start(worker), start(worker + 1)});
    state.take_tasks(0);
    while (const std::uint32_t left = state.unfinished.load())
        wait_for_change(state.unfinished, left);
    if (state.error) std::rethrow_exception(std::exchange(state.error, nullptr));
}

void ThreadPool::for_blocks(std::size_t count, const std::function<void(std::size_t, std::size_t, std::size_t)>& work) {
    run(blocks(count),
        [&](std::size_t block, int) { work(block, block * block_size, std::min(count, (block + 1) * block_size)); });
}

} // namespace hepboost
