once_program(once-admin LINK once::share once::remote once_resp absl::hash
             absl::str_format absl::strings absl::time)
target_compile_definitions(once-admin PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
