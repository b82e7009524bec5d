// What a transaction did, in the form that the journal keeps.

#ifndef ONCE_STORE_EFFECTS_H_
#define ONCE_STORE_EFFECTS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "table/key.h"
#include "table/types.h"

namespace once::internal {

class Effects {
 public:
  void Put(const Key& key, std::string_view value, Millis deadline) {
    Begin('P', key);
    Text(value);
    Number(deadline);
  }
  // The key becomes a hash with no fields and no deadline, whatever it was.
  void NewHash(const Key& key) { Begin('H', key); }
  void Erase(const Key& key) { Begin('E', key); }
  void SetDeadline(const Key& key, Millis deadline) {
    Begin('D', key);
    Number(deadline);
  }
  void SetField(const Key& key, std::string_view name, std::string_view value) {
    Begin('F', key);
    Text(name);
    Text(value);
  }
  // Erasing a hash's last field erases the key.
  void EraseField(const Key& key, std::string_view name) {
    Begin('X', key);
    Text(name);
  }
  void Clear(Space space) { bytes_.append({'C', static_cast<char>(space)}); }
  // No later fencing number may be this low.
  void Fence(std::uint64_t number) {
    bytes_ += 'N';
    Number(number);
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // Forgets the effects, and the memory of a large transaction.
  void Reset() {
    bytes_.clear();
    if (bytes_.capacity() > 65536) bytes_.shrink_to_fit();
  }

 private:
  void Number(auto number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }
  void Text(std::string_view text) {
    Number(static_cast<std::uint32_t>(text.size()));
    bytes_ += text;
  }
  void Begin(char kind, const Key& key) {
    bytes_.append({kind, static_cast<char>(key.space)});
    Text(key.text);
  }

  std::string bytes_;
};

}  // namespace once::internal

#endif  // ONCE_STORE_EFFECTS_H_
