once_test(admin_test once::share once::remote once::server)
add_dependencies(admin_test once-admin)
target_compile_definitions(admin_test PRIVATE ONCE_ADMIN="$<TARGET_FILE:once-admin>")
