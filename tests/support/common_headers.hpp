// What the linter and the test programs precompile for a file of tests.
#include <gtest/gtest.h>

#include "cmake/common_headers.hpp"
