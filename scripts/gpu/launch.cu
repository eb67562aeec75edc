// Launches four blocks of a PTX kernel once, for scripts/gpu/synccheck.
//
// usage: launch FILE.ptx KERNEL XxYxZ mixed|equal
//
// Each 8-byte parameter gets a buffer of small integers, and each other the value 100.
// Exits 3 if the driver refuses the launch, and 1 on any other error.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

static void must(CUresult status, int exit_status = 1) {
  if (status == CUDA_SUCCESS) return;
  const char *name;
  cuGetErrorName(status, &name);
  std::printf("%s\n", name);
  std::exit(exit_status);
}

int main(int argc, char **argv) {
  constexpr size_t items = 1 << 20, most_parameters = 16;
  constexpr unsigned blocks = 4, dynamic_shared_bytes = 8192;
  unsigned x, y, z;
  if (argc != 5 || std::sscanf(argv[3], "%ux%ux%u", &x, &y, &z) != 3) return 2;

  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  must(cuInit(0));
  must(cuDeviceGet(&device, 0));
  must(cuDevicePrimaryCtxRetain(&context, device));
  must(cuCtxSetCurrent(context));
  must(cuModuleLoad(&module, argv[1]));
  must(cuModuleGetFunction(&kernel, module, argv[2]));

  std::vector<int> data(items, 1);
  if (std::strcmp(argv[4], "mixed") == 0)
    for (size_t i = 0; i < items; i++) data[i] = i % 3;
  CUdeviceptr values[most_parameters];
  void *parameters[most_parameters];
  size_t offset, size;
  for (size_t i = 0; i < most_parameters && cuFuncGetParamInfo(kernel, i, &offset, &size) == CUDA_SUCCESS; i++) {
    values[i] = 100;
    parameters[i] = &values[i];
    if (size != sizeof(CUdeviceptr)) continue;
    must(cuMemAlloc(&values[i], items * sizeof(int)));
    must(cuMemcpyHtoD(values[i], data.data(), items * sizeof(int)));
  }
  must(cuLaunchKernel(kernel, blocks, 1, 1, x, y, z, dynamic_shared_bytes, nullptr, parameters, nullptr), 3);
  must(cuCtxSynchronize());
}
