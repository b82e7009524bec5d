once_test(resp_test once_resp)
