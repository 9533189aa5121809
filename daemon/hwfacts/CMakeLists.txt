pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.61)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive>=3.3)
hwf_program(hwfacts hwf_node PkgConfig::curl PkgConfig::archive ZLIB::ZLIB)
