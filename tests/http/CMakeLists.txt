if(TARGET once::httplib)
  once_test(http_test once::httplib once::testing)
endif()
