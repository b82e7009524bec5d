# Fails unless PAGE shows all of SOURCE, followed by exactly what PROGRAM prints.

execute_process(COMMAND ${PROGRAM} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
file(READ ${SOURCE} source)
file(READ ${PAGE} page)
string(FIND "${page}" "```cpp\n${source}```\n\nIt prints:\n\n```text\n${output}```\n" place)
if(place EQUAL -1)
  message(NOTICE "${output}")
  message(FATAL_ERROR "${PAGE} does not show ${SOURCE} with the output above.")
endif()
