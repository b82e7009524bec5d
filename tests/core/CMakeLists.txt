find_package(OpenSSL REQUIRED COMPONENTS Crypto)
once_test(core-tests OpenSSL::Crypto)
