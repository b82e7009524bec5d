once_test(journal_test)
