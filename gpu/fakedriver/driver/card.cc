// The driver's start, and the cards that it pretends to have.

#include "driver/driver.h"

namespace fakedriver {
namespace {

bool initialized = false;

int card_count() { return setting("FAKE_CARDS", 1); }

void require_initialized() { require(initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded"); }

}  // namespace

int driver_version() { return setting("FAKE_DRIVER_VERSION", CUDA_VERSION); }
int capability() { return setting("FAKE_CAPABILITY", 80); }
size_t card_memory() { return setting("FAKE_MEMORY", 8LL << 30); }

void require_card(CUdevice card) {
  require_initialized();
  require(card >= 0 && card < card_count(), CUDA_ERROR_INVALID_DEVICE, "there is no such card");
}

}  // namespace fakedriver

using namespace fakedriver;

CUresult cuInit(unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (const auto code = CUresult(setting("FAKE_INIT_ERROR", 0))) throw Refusal{code, ""};
    require(card_count() > 0, CUDA_ERROR_NO_DEVICE, "");
    initialized = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = driver_version(); });
}

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, [&] {
    require_initialized();
    *count = card_count();
  });
}

CUresult cuDeviceGet(CUdevice* card, int ordinal) {
  return call(__func__, [&] {
    require_card(ordinal);
    *card = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int room, CUdevice card) {
  return call(__func__, [&] {
    require_card(card);
    snprintf(name, room, "Fake GPU");
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice card) {
  return call(__func__, [&] {
    require_card(card);
    *uuid = {{char(card)}};
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice card) {
  return call(__func__, [&] {
    require_card(card);
    *bytes = card_memory();
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice card) {
  return call(__func__, [&] {
    require_card(card);
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
      default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, format("the fake driver lacks attribute %d", attribute)};
    }
  });
}
