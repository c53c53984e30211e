cmake_minimum_required(VERSION 3.18)
project(products CXX)

add_library(products MODULE src/products.cc externals/linalg/linalg.cc)
target_include_directories(products PRIVATE externals/linalg)
set_target_properties(products PROPERTIES LIBRARY_OUTPUT_DIRECTORY python_packages)
configure_file(src/products.py python_packages/products.py COPYONLY)
