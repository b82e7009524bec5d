once_test(testing_test once::testing)
