once_test(requests_test absl::strings)
