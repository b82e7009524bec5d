once_test(resp_test once_script)
set_source_files_properties(server_commands_test.cc PROPERTIES
  COMPILE_DEFINITIONS REDIS_MANUAL="${PROJECT_SOURCE_DIR}/docs/redis.md")
