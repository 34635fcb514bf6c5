// A machine with no GPU, whether or not the vendor's real library is installed on it.
#include "fixture.h"

TEST(NoGpu, ProbingSaysWhyAndPrintsNothing)
{
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    uint32_t count = 77;
    ferry_status first = plugin->probe(&count), second = plugin->probe(&count);
    std::string printed =
        ::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr();
    if (first == FERRY_OK)
        GTEST_SKIP() << "this machine has such a GPU";
    EXPECT_EQ(first, FERRY_UNSUPPORTED);
    EXPECT_FAILURE(second, FERRY_UNSUPPORTED, "libcuda.so.1|cuInit|no (AMD )?GPU");
    EXPECT_EQ(count, 77u);
    EXPECT_EQ(printed, "");
}
