once_library(once_share
  LINK once_loops once::remote absl::strings Threads::Threads
  PUBLIC once::once)
