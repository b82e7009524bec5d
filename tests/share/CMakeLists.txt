once_test(share_test once::share)

# .ci/checks/56-share runs many more rounds.
once_program(share_race SOURCES race/*.cc OPTIONS -O0 LINK once::share)
add_test(NAME Share.race COMMAND share_race 12)
