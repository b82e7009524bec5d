#include "durable/dump.h"

#include <algorithm>
#include <optional>

namespace once::internal {
namespace {

constexpr std::size_t kPageBytesPerSlot = 128;

// A smaller hash keeps its fields in order, so it is written from the front, at once.
bool HasManyFields(const Entry& entry) {
  return entry.fields() != nullptr && entry.fields()->size() > Fields::kMostOrdered;
}

}  // namespace

std::string_view Dump::NextPage() {
  page_.Reset();
  if (put_off_.empty()) {
    ScanPage();
  } else if (Continue(put_off_.back())) {
    put_off_.pop_back();
  }
  return page_.bytes();
}

void Dump::ScanPage() {
  Transaction transaction(engine_);
  transaction.LockCursor(cursor_);
  const auto visit = [this](Space space, std::string_view key, const Entry& entry) {
    if (page_full() || HasManyFields(entry)) {
      put_off_.push_back({space, std::string(key)});
    } else {
      AddWhole(engine_.MakeKey(space, key), entry);
    }
  };
  cursor_ = transaction.Scan(cursor_, page_slots_, visit);
  scanned_ = cursor_ == 0;
}

bool Dump::Continue(PutOff& entry) {
  const Key key = engine_.MakeKey(entry.space, entry.key);
  Transaction transaction(engine_);
  transaction.Lock(key);
  const std::optional<Entry> found = transaction.Get(key);
  if (!found) return true;
  if (!HasManyFields(*found)) {
    AddWhole(key, *found);
    return true;
  }
  // Reads from the back. Fields move only towards the front, so none can escape the cursor.
  const Fields& fields = *found->fields();
  entry.fields_left = std::min(entry.fields_left, fields.size());
  for (std::size_t taken = 0; entry.fields_left > 0 && taken < page_slots_ && !page_full();
       ++taken) {
    const Fields::Field& field = fields[--entry.fields_left];
    page_.SetField(key, field.name(), field.value(), found->deadline());
  }
  return entry.fields_left == 0;
}

void Dump::AddWhole(const Key& key, const Entry& entry) {
  if (entry.fields() == nullptr) {
    page_.Put(key, entry.value(), entry.deadline());
    return;
  }
  for (const auto& [name, value] : *entry.fields()) {
    page_.SetField(key, name, value, entry.deadline());
  }
}

bool Dump::page_full() const { return page_.bytes().size() >= page_slots_ * kPageBytesPerSlot; }

}  // namespace once::internal
