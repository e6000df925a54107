#pragma once
#include <cstdlib>
#include <string>
inline long tune(const char* name, long fallback) {
  const char* value = std::getenv((std::string("TUNE_") + name).c_str());
  return value ? std::atol(value) : fallback;
}
