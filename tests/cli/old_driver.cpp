// Stands in for libcuda.so.1, as an NVIDIA driver for CUDA 11.4, which is too old for any build.

// NOLINTNEXTLINE(readability-identifier-naming): CUDA chooses the name.
extern "C" int cuDriverGetVersion(int* version) {
  *version = 11040;
  return 0;
}
