# shellcheck shell=sh
# What build-deb, build-rpm and build-tarball share. They set $source to the top of the checkout.
# shellcheck disable=SC2154

project_version() {
    sed -n 's/^project(hwfacts VERSION \([0-9.]*\).*/\1/p' "$source/CMakeLists.txt"
}

# The time of the last commit, so that two builds of it are alike.
source_date() {
    git -C "$source" log -1 --format=%ct 2>/dev/null || stat --format=%Y "$source/CMakeLists.txt"
}

# copy_sources FOLDER: everything that a build reads, so that packaging leaves the checkout as it is.
copy_sources() {
    mkdir -p "$1"
    (cd "$source" && cp -R CMakeLists.txt LICENSE README.md daemon docs lib packaging systemd "$1")
}
