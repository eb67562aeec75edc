/* A CPU pipeline with NVTX ranges: load once, then ten steps of sort and checksum.
 *
 * With --bug it skips one checksum. That run is faster and its profile looks
 * fine, which is what the contract beside this file is there to catch. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 10, ITEMS = 50000 };

static int ascending(const void *a, const void *b) {
  int x = *(const int *)a, y = *(const int *)b;
  return (x > y) - (x < y);
}

int main(int argc, char **argv) {
  static int data[STEPS][ITEMS];
  int bug = argc > 1 && strcmp(argv[1], "--bug") == 0;
  unsigned long sum = 0;

  nvtxRangePushA("load");
  for (int step = 0; step < STEPS; step++)
    for (int i = 0; i < ITEMS; i++) data[step][i] = rand();
  nvtxRangePop();

  for (int step = 0; step < STEPS; step++) {
    char name[32];
    snprintf(name, sizeof name, "Step %d", step);
    nvtxRangePushA(name);

    nvtxRangePushA("sort");
    qsort(data[step], ITEMS, sizeof(int), ascending);
    nvtxRangePop();

    if (!(bug && step == 6)) {
      nvtxRangePushA("checksum");
      for (int i = 0; i < ITEMS; i++) sum = sum * 31 + (unsigned long)data[step][i];
      nvtxRangePop();
    }
    nvtxRangePop();
  }
  printf("checksum %lx\n", sum);
  return 0;
}
