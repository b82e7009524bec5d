# Requests, linked in, against a Boost map.
once_program(requests_bench SOURCES main.cc LINK once::once)
