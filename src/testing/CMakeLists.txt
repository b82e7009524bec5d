once_library(once_testing LINK absl::strings absl::time PUBLIC once::once)
