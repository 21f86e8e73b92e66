// With five calls on each of these types, a file makes 50 distinct calls.
#pragma once

#include <tuple>
#include <vector>

template <class... T>
using vectors_of = std::tuple<std::vector<T>...>;

using ten_vectors = vectors_of<short, unsigned short, int, unsigned, long, unsigned long, long long,
                               unsigned long long, float, double>;
