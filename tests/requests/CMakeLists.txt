find_package(absl REQUIRED)

once_test(requests_test absl::strings)
