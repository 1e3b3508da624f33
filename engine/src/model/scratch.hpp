#pragma once

#include <array>
#include <memory>
#include <span>

namespace hepboost {

/// Uninitialised working memory for one event, which is on the stack unless there is a lot of it.
template <class T>
class Scratch : public std::span<T> {
public:
    explicit Scratch(std::size_t size) {
        if (size > small_.size()) large_ = std::make_unique_for_overwrite<T[]>(size);
        std::span<T>::operator=({large_ ? large_.get() : small_.data(), size});
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

private:
    std::array<T, 256> small_;
    std::unique_ptr<T[]> large_;
};

} // namespace hepboost
