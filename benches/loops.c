// The loops that one would write by hand for the models in specs/loops: one chain, and a table of acceptances.
// `loops MODEL SWEEPS` prints the mean energy of a unit over the second half of the sweeps.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t state = 88172645463325252u;

// Marsaglia's xorshift.
static inline uint64_t next(void) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static inline uint32_t below(uint32_t count) { return (next() >> 32) * count >> 32; }

// A draw below this accepts the move.
static uint64_t acceptance(double delta, double temperature) {
    return delta <= 0 ? UINT64_MAX : (uint64_t)ldexp(exp(-delta / temperature), 64);
}

static double magnet(int sweeps) {
    enum { L = 2048 };
    static int8_t s[L][L];
    uint64_t accept[9];
    for (int k = 0; k < 9; k++) accept[k] = acceptance(2 * (k - 4), 2.5);
    memset(s, 1, sizeof s);
    int64_t energy = -2 * L * L, total = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int i = 0; i < L; i++)
            for (int j = 0; j < L; j++) {
                int field = s[(i + 1) % L][j] + s[(i + L - 1) % L][j] + s[i][(j + 1) % L] + s[i][(j + L - 1) % L];
                int aligned = s[i][j] * field;
                if (next() < accept[aligned + 4]) s[i][j] = -s[i][j], energy += 2 * aligned;
            }
        if (2 * sweep >= sweeps) total += energy;
    }
    return (double)total / (sweeps / 2) / (L * L);
}

static double potts(int sweeps) {
    enum { L = 64, Q = 10 };
    static uint8_t x[L][L];
    uint64_t accept[9];
    for (int k = 0; k < 9; k++) accept[k] = acceptance(k - 4, 0.8);
    int64_t energy = -2 * L * L, total = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int i = 0; i < L; i++)
            for (int j = 0; j < L; j++) {
                int around[] = {x[(i + 1) % L][j], x[(i + L - 1) % L][j], x[i][(j + 1) % L], x[i][(j + L - 1) % L]};
                int old = x[i][j], new = (old + 1 + below(Q - 1)) % Q, delta = 0;
                for (int k = 0; k < 4; k++) delta += (around[k] == old) - (around[k] == new);
                if (next() < accept[delta + 4]) x[i][j] = new, energy += delta;
            }
        if (2 * sweep >= sweeps) total += energy;
    }
    return (double)total / (sweeps / 2) / (L * L);
}

enum { SIDE = 64, SITES = SIDE * SIDE };

static inline int neighbours(const int8_t *x, unsigned site) {
    unsigned row = site - site % SIDE;
    return x[(site + SIDE) % SITES] + x[(site - SIDE) % SITES] + x[row + (site + 1) % SIDE] + x[row + (site - 1) % SIDE];
}

static double gas(int sweeps) {
    static int8_t x[SITES];
    uint64_t accept[9];
    for (int k = 0; k < 9; k++) accept[k] = acceptance(k - 4, 0.8);
    memset(x, 1, SITES / 2);
    int64_t energy = SIDE - SITES, total = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (unsigned site = 0; site < SITES; site++) {
            unsigned other = below(SITES);
            if (x[site] == x[other]) continue;
            unsigned from = x[site] ? site : other, to = x[site] ? other : site;
            x[from] = 0;
            int delta = neighbours(x, from) - neighbours(x, to);
            if (next() < accept[delta + 4]) x[to] = 1, energy += delta;
            else x[from] = 1;
        }
        if (2 * sweep >= sweeps) total += energy;
    }
    return (double)total / (sweeps / 2) / SITES;
}

// The compiler vectorises both loops over the patterns.
static double memory(int sweeps) {
    enum { N = 400, P = 1000 };
    static int8_t stored[N][P], x[N];
    static int32_t overlaps[P];
    for (int i = 0; i < N; i++) {
        x[i] = next() >> 63 ? 1 : -1;
        for (int p = 0; p < P; p++) stored[i][p] = next() >> 63 ? 1 : -1, overlaps[p] += stored[i][p] * x[i];
    }
    double energy = 0, total = 0;
    for (int p = 0; p < P; p++) energy -= pow(overlaps[p], 3);
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int i = 0; i < N; i++) {
            int32_t delta = 0, step = -2 * x[i];
            for (int p = 0; p < P; p++) {
                int32_t old = overlaps[p], new = old + step * stored[i][p];
                delta += old * old * old - new * new * new;
            }
            if (next() >= acceptance(delta, 200000)) continue;
            for (int p = 0; p < P; p++) overlaps[p] += step * stored[i][p];
            x[i] = -x[i], energy += delta;
        }
        if (2 * sweep >= sweeps) total += energy;
    }
    return total / (sweeps / 2) / N;
}

static inline float uniform(void) { return (next() >> 40) * 0x1p-24f; }

// Each angle is also kept as its direction, so an update takes one sine and one cosine.
static double xy(int sweeps) {
    enum { L = 32 };
    static float theta[L][L], x[L][L], y[L][L];
    for (int i = 0; i < L * L; i++) x[i / L][i % L] = 1;
    double energy = -2 * L * L, total = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int i = 0; i < L; i++)
            for (int j = 0; j < L; j++) {
                int up = (i + L - 1) % L, down = (i + 1) % L, left = (j + L - 1) % L, right = (j + 1) % L;
                float hx = x[up][j] + x[down][j] + x[i][left] + x[i][right];
                float hy = y[up][j] + y[down][j] + y[i][left] + y[i][right];
                float new = theta[i][j] + 4 * (uniform() - 0.5f);
                new -= 6.2831853f * floorf(new / 6.2831853f);
                float nx = cosf(new), ny = sinf(new), delta = hx * (x[i][j] - nx) + hy * (y[i][j] - ny);
                if (delta > 0 && uniform() >= expf(-delta / 1.2f)) continue;
                theta[i][j] = new, x[i][j] = nx, y[i][j] = ny, energy += delta;
            }
        if (2 * sweep >= sweeps) total += energy;
    }
    return total / (sweeps / 2) / (L * L);
}

// Gibbs updates, with a table of the chances of -1, and of -1 or 0.
static double blume_capel(int sweeps) {
    enum { L = 16 };
    static int8_t s[L][L];
    uint64_t below_zero[9], below_one[9];
    for (int k = 0; k < 9; k++) {
        double up = exp((k - 4) / 2.0), sum = 1 / up + 1 + up;
        below_zero[k] = ldexp(1 / up / sum, 64), below_one[k] = ldexp(1 - up / sum, 64);
    }
    int64_t energy = 0, total = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int i = 0; i < L; i++)
            for (int j = 0; j < L; j++) {
                int field = s[(i + 1) % L][j] + s[(i + L - 1) % L][j] + s[i][(j + 1) % L] + s[i][(j + L - 1) % L];
                uint64_t draw = next();
                int new = (draw >= below_zero[field + 4]) + (draw >= below_one[field + 4]) - 1;
                energy += field * (s[i][j] - new), s[i][j] = new;
            }
        if (2 * sweep >= sweeps) total += energy;
    }
    return (double)total / (sweeps / 2) / (L * L);
}

int main(int count, char **words) {
    const struct { const char *name; double (*run)(int); } models[] = {
        {"magnet", magnet}, {"potts", potts}, {"gas", gas}, {"memory", memory}, {"xy", xy}, {"blume-capel", blume_capel}};
    for (size_t model = 0; count == 3 && model < sizeof models / sizeof *models; model++)
        if (strcmp(words[1], models[model].name) == 0) return printf("%f\n", models[model].run(atoi(words[2]))) < 0;
    fputs("usage: loops magnet|potts|gas|memory|xy|blume-capel SWEEPS\n", stderr);
    return 2;
}
