#include "client/output/short_names.h"

#include <gmock/gmock.h>

#include <random>

#include "client/output/text.h"

namespace gputide::client {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kAdd =
    "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::"
    "CUDAFunctor_add<c10::BFloat16> >(at::TensorIteratorBase&, at::native::CUDAFunctor_add<c10::"
    "BFloat16> const&)::{lambda(int)#1}>(int, at::native::CUDAFunctor_add<c10::BFloat16>)";
constexpr std::string_view kCopy =
    "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::"
    "direct_copy(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(float)#1}>("
    "at::TensorIteratorBase&)::{lambda(int)#1}>(int)";

TEST(SimplifySignature, DropsReturnTypeNamespacesParametersAndLambdas) {
  EXPECT_EQ(SimplifySignature(kAdd),
            "elementwise_kernel<128, 4, gpu_kernel_impl_nocast<CUDAFunctor_add<BFloat16>>>");
  EXPECT_EQ(SimplifySignature(kCopy),
            "elementwise_kernel<128, 4, gpu_kernel_impl_nocast<direct_copy>>");
  EXPECT_EQ(SimplifySignature("void at::(anonymous namespace)::softmax<unsigned int>(float*)"),
            "softmax<unsigned int>");
  EXPECT_EQ(SimplifySignature("std::enable_if<!(false), void>::type gemvx::kernel<int>(Params)"),
            "kernel<int>");
  EXPECT_EQ(SimplifySignature("void rocprim::scan<4>(int*) [clone .kd]"), "scan<4>");
}

TEST(SimplifySignature, LeavesOtherNamesAlone) {
  for (const char* name :
       {"aten::add", "Memcpy HtoD (Pageable -> Device)", "torch/nn/module.py(1501): _call_impl",
        "<built-in method add of Tensor object>",
        "autograd::engine::evaluate_function: AddBackward0", "nn.Module: Linear_0", "void", ""}) {
    EXPECT_EQ(SimplifySignature(name), name);
  }
}

TEST(NameShortener, KeepsWhatTellsTemplatesApart) {
  NameShortener names;
  names.Learn(kAdd);
  names.Learn(kCopy);
  for (const int width : {24, 40, 50}) {
    EXPECT_THAT(names.Shorten(kAdd, width), HasSubstr("CUDAFunctor_add"));
    EXPECT_THAT(names.Shorten(kCopy, width), HasSubstr("direct_copy"));
    EXPECT_THAT(names.Shorten(kAdd, width), Not(HasSubstr("nocast")));
  }
}

TEST(NameShortener, KeepsWhatTellsGeneratedNamesApart) {
  const std::string forward = "cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_kernel0";
  const std::string back = "cudnn_generated_fort_native_sdpa_sm90_flash_bprop_wgmma_f16_kernel0";
  NameShortener names;
  names.Learn(forward);
  names.Learn(back);
  EXPECT_EQ(names.Shorten(forward, 24), "cudnn_generated_…fprop_…");
  EXPECT_EQ(names.Shorten(back, 24), "cudnn_generated_…bprop_…");
  EXPECT_EQ(names.Shorten(back, 100), back);
}

TEST(NameShortener, AnyTextFitsAnyWidth) {
  const std::vector<std::string> parts = {"void ", "a", "b_c", "::", "<",  ">", "(", ")",
                                          "{",     "}", ", ",  "卷", "12", " ", "…"};
  std::mt19937 random(1);
  NameShortener names;
  for (int round = 0; round < 3000; ++round) {
    std::string name;
    for (size_t n = random() % 30; n > 0; --n) name += parts[random() % parts.size()];
    if (round % 2 == 0) names.Learn(name);
    const int width = static_cast<int>(random() % 40);
    const std::string shortened = names.Shorten(name, width);
    ASSERT_LE(Width(shortened), width) << name;
    ASSERT_EQ(Printable(shortened), shortened) << name;
  }
}

}  // namespace
}  // namespace gputide::client
