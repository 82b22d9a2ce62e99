// The floor for any kernel learner: one Gaussian row over the atoms, and its weighted sum.
// Usage: kernel_row ATOMS. Prints microseconds per row, then a checksum that keeps the work from being dropped.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WIDTH 4
#define CAPACITY 1024
#define REPEATS 1000000

static double coordinates[WIDTH][CAPACITY], weights[CAPACITY];

static double evaluate(const double *input, int count) {
    double total = 0;
    for (int atom = 0; atom < count; atom++) {
        double distance = 0;
        for (int axis = 0; axis < WIDTH; axis++) {
            double gap = coordinates[axis][atom] - input[axis];
            distance += gap * gap;
        }
        total += weights[atom] * exp(-distance / 2);
    }
    return total;
}

int main(int argc, char **argv) {
    int count = argc == 2 ? atoi(argv[1]) : 0;
    if (count < 1 || count > CAPACITY) return 2;
    for (int atom = 0; atom < count; atom++) {
        weights[atom] = cos(atom);
        for (int axis = 0; axis < WIDTH; axis++) coordinates[axis][atom] = 2 * sin(atom * (axis + 1.7));
    }
    double checksum = 0;
    clock_t began = clock();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double shift = repeat * 1e-6, input[WIDTH] = {shift, -shift, 1 - shift, shift - 0.5};
        checksum += evaluate(input, count);
    }
    printf("%g %g\n", 1e6 * (clock() - began) / CLOCKS_PER_SEC / REPEATS, checksum);
}
