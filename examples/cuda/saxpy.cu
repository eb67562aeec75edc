// Ten steps of y = a*x + y, launched directly or, with --graph, as a CUDA graph.
// The contract beside this file holds for both.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call)                                                     \
  if (cudaError_t status = (call); status != cudaSuccess) {             \
    std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status)); \
    std::exit(1);                                                       \
  }

struct Range {
  explicit Range(const char *name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main(int argc, char **argv) {
  constexpr int n = 1 << 20, steps = 10, block = 256;
  constexpr size_t bytes = n * sizeof(float);
  const bool graphed = argc > 1 && std::strcmp(argv[1], "--graph") == 0;

  std::vector<float> host;
  {
    Range range("prepare");
    host.assign(n, 1.0f);
  }
  float *x, *y;
  cudaStream_t stream;
  CHECK(cudaMalloc(&x, bytes));
  CHECK(cudaMalloc(&y, bytes));
  CHECK(cudaStreamCreate(&stream));
  {
    Range range("upload");
    CHECK(cudaMemcpyAsync(x, host.data(), bytes, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemsetAsync(y, 0, bytes, stream));
  }

  auto launch = [&] { saxpy<<<n / block, block, 0, stream>>>(n, 2.0f, x, y); };
  cudaGraphExec_t exec = nullptr;
  if (graphed) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
  }
  for (int step = 0; step < steps; step++) {
    Range range("step");
    if (graphed) {
      CHECK(cudaGraphLaunch(exec, stream));
    } else {
      launch();
      CHECK(cudaGetLastError());
    }
  }
  {
    Range range("download");
    CHECK(cudaMemcpyAsync(host.data(), y, bytes, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
  }
  std::printf("y[0] = %g\n", host[0]);
  return host[0] == 2.0f * steps ? 0 : 1;
}
