// What the fake NVRTC hands to the driver in place of a cubin or PTX.
#pragma once

namespace fakedriver {

// An image is this line, and then a shared object: as it is in a cubin, and in hexadecimal
// in PTX, which must be text. The numbers are the architecture, the toolkit's version,
// whether denormals are flushed, and the object's size.
constexpr char kCubinHeader[] = "fakedriver cubin %d %d %d %zu;";
constexpr char kPtxHeader[] = "fakedriver ptx %d %d %d %zu;";

}  // namespace fakedriver
