// Buffers that serve command after command without allocating.

#ifndef ONCE_RESP_REUSE_H_
#define ONCE_RESP_REUSE_H_

#include <cstddef>

namespace once::resp {

// Empties a vector or a string, and keeps its memory unless that is more than `kept_bytes`.
template <typename Buffer>
void ClearForReuse(Buffer& buffer, size_t kept_bytes) {
  buffer.clear();
  if (buffer.capacity() * sizeof(typename Buffer::value_type) > kept_bytes) buffer.shrink_to_fit();
}

}  // namespace once::resp

#endif  // ONCE_RESP_REUSE_H_
