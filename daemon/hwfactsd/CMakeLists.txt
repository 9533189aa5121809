pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.59)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls>=3.6.3)
hwf_program(hwfactsd hwf_node PkgConfig::microhttpd PkgConfig::gnutls ZLIB::ZLIB)
