/* Transposes a matrix in square tiles of TILE elements a side, and saves the result.
 *
 * It has a common bug: it forgets the edge that is left over when TILE does not
 * divide N. Those candidates do less work, and only the output check sees it.
 *
 *   transpose FILE          runs, and writes FILE
 *   transpose --check FILE  exits 0 if FILE holds the right answer
 */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

enum { N = 1024, REPEATS = 12 };
static int in[N][N], out[N][N];

static void transpose(void) {
  for (int top = 0; top + TILE <= N; top += TILE)
    for (int left = 0; left + TILE <= N; left += TILE)
      for (int i = top; i < top + TILE; i++)
        for (int j = left; j < left + TILE; j++) out[j][i] = in[i][j];
}

static int check(const char *path) {
  FILE *f = fopen(path, "rb");
  if (!f || fread(out, sizeof out, 1, f) != 1) return perror(path), 1;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      if (out[j][i] != i * N + j) return printf("element %d,%d is wrong\n", j, i), 1;
  return 0;
}

int main(int argc, char **argv) {
  if (argc == 3) return check(argv[2]);
  if (argc != 2) return fputs("usage: transpose [--check] FILE\n", stderr), 2;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) in[i][j] = i * N + j;

  for (int repeat = 0; repeat < REPEATS; repeat++) {
    nvtxRangePushA("transpose");
    transpose();
    nvtxRangePop();
  }

  FILE *f = fopen(argv[1], "wb");
  if (!f || fwrite(out, sizeof out, 1, f) != 1 || fclose(f) != 0) return perror(argv[1]), 1;
  return 0;
}
