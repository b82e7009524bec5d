once_program(once-admin LINK once::share once::remote once_resp absl::flat_hash_map
             absl::str_format absl::strings absl::time)
target_compile_definitions(once-admin PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
