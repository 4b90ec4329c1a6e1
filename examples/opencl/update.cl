// Build it beside the file that `roundonce header --target opencl -o roundonce.cl.h` writes.
#include "roundonce.cl.h"

__kernel void update(__global const float *x, __global float *y, __global ushort *w) {
  size_t i = get_global_id(0);
  y[i] = roundonce_add_f32(roundonce_expf(x[i]), y[i], ROUNDONCE_RUP);
  w[i] = roundonce_bf16_fma(w[i], w[i], roundonce_f32_to_bf16(x[i], ROUNDONCE_RNE));
}
