once_test(core-tests OpenSSL::Crypto)
