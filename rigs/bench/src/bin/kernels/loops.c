/* The loops of beside_c.rs, as a C programmer would write them. */
#include <math.h>
#include <stdint.h>

void stencil(int width, int height, const float *restrict u, float *restrict next) {
    for (int y = 0; y < height; y++) {
        const float *row = u + y * width;
        float *to = next + y * width;
        if (y == 0 || y == height - 1) {
            for (int x = 0; x < width; x++) to[x] = row[x];
            continue;
        }
        to[0] = row[0], to[width - 1] = row[width - 1];
        for (int x = 1; x < width - 1; x++)
            to[x] = row[x] + 0.2f * (row[x - 1] + row[x + 1] + row[x - width] + row[x + width] - 4 * row[x]);
    }
}

void particles(int count, uint32_t side, const float (*restrict field)[2], float (*restrict positions)[2],
               float (*restrict velocities)[2], float *restrict charge) {
    for (int i = 0; i < count; i++) {
        float *position = positions[i], *velocity = velocities[i];
        uint32_t cell = (int)position[1] * side + (int)position[0];
        for (int axis = 0; axis < 2; axis++) {
            velocity[axis] += field[cell][axis] * (1.0f / 64);
            float moved = position[axis] + velocity[axis] * (1.0f / 64);
            position[axis] = moved - floorf(moved * (1.0f / side)) * side;
        }
        float x = floorf(position[0]), y = floorf(position[1]), s = position[0] - x, t = position[1] - y;
        uint32_t left = (int)x & (side - 1), right = (left + 1) & (side - 1);
        uint32_t top = ((int)y & (side - 1)) * side, bottom = (((int)y + 1) & (side - 1)) * side;
        charge[top + left] += (1 - s) * (1 - t);
        charge[top + right] += s * (1 - t);
        charge[bottom + left] += (1 - s) * t;
        charge[bottom + right] += s * t;
    }
}
