// Encloses each square root between two floats.
#include "roundonce.cuh"

extern "C" __global__ void bounds(const float *x, float *below, float *above) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  below[i] = roundonce::sqrt_f32(x[i], ROUNDONCE_RDN);
  above[i] = roundonce::sqrt_f32(x[i], ROUNDONCE_RUP);
}
