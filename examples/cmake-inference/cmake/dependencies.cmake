# Copied to build/_deps and compiled there, as a dependency with a GIT_REPOSITORY would be.
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()
include(FetchContent)
FetchContent_Declare(tinyblas URL "${PROJECT_SOURCE_DIR}/third_party/tinyblas")
FetchContent_MakeAvailable(tinyblas)
