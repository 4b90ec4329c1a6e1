// Three results that stay right under fast math.
//
//     roundonce header -o roundonce.cuh
//     nvcc -arch=sm_80 --use_fast_math -I. examples/cuda/tour.cu -o tour && ./tour
#include "roundonce.cuh"

struct Operands {
  unsigned a, b, c;  // two bf16 each
  float one, three;
};

struct Results {
  unsigned pair;
  float below, above, tiny;
};

extern "C" __global__ void tour(const Operands *in, Results *out) {
  // One packed instruction from sm_80, and the same bits in software before that.
  out->pair = roundonce::bf16x2_fma(in->a, in->b, in->c);
  // An interval that holds 1/3.
  out->below = roundonce::div_f32(in->one, in->three, ROUNDONCE_RDN);
  out->above = roundonce::div_f32(in->one, in->three, ROUNDONCE_RUP);
  // Fast math would flush this subnormal to zero.
  out->tiny = roundonce::fmaf(in->three, __uint_as_float(1), 0.0f);
}

#ifndef __CUDACC_RTC__
#include <cstdio>

__managed__ Operands operands = {0x40e040e0, 0x42144214, 0x00808080, 1.0f, 3.0f};
__managed__ Results results;

int main() {
  cudaError_t status = cudaFree(nullptr);
  if (status == cudaSuccess) {
    tour<<<1, 1>>>(&operands, &results);
    status = cudaGetLastError();
  }
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    return 1;
  }
  std::printf("7*37 + 2^-126 and 7*37 - 2^-126 in bf16: %08x\n", results.pair);  // 43824381
  std::printf("%a < 1/3 < %a\n", results.below, results.above);  // 0x1.555554p-2, 0x1.555556p-2
  std::printf("3 * 2^-149 = %a\n", results.tiny);                // 0x1.8p-148
  return 0;
}
#endif
