# Collections in the table, with no server around them.
once_program(structures-bench SOURCES structures.cc LINK once::once)
